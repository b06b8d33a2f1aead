// One editable line. Words are marked with CSS highlights, which leave the text nodes alone, so
// input methods and the shaping of complex scripts are not disturbed.

import { createElement, createPageImage, createRectangle, createSvgElement } from "./dom.js";

const MIN_CROP_HEIGHT_EM = 1.2;
const MAX_CROP_HEIGHT_EM = 3.5;

export class LineView {
  line;
  editors = [];
  #crop = createSvgElement("svg", { class: "crop", "aria-hidden": "true" });
  #imageLayer = createSvgElement("g");
  #boxLayer = createSvgElement("g");
  #cells = createElement("div", { className: "cells" });
  #acceptButton = createActionButton("accept", "✓", "Accept line (Enter)");
  element = createElement(
    "div",
    { className: "line" },
    this.#crop,
    this.#cells,
    createElement(
      "div",
      { className: "actions" },
      createActionButton("delete", "✕", "Delete line (Ctrl+D)"),
      this.#acceptButton,
    ),
  );

  constructor() {
    this.#crop.append(this.#imageLayer, this.#boxLayer);
  }

  /** Display `line` of `block`, with the text of `draft` if there is one. */
  render(line, block, draft, { page, imageUrl, pixelsPerEm, isLowConfidence }) {
    this.line = line;
    const isAccepted = draft?.accepted ?? line.accepted;
    this.element.classList.toggle("accepted", isAccepted);
    this.element.classList.toggle("conflict", Boolean(draft?.conflict));
    this.element.classList.toggle("table", block.role === "table");
    this.element.classList.toggle("block-start", line === block.lines[0]);
    this.element.classList.toggle("right-to-left", line.right_to_left);
    this.#acceptButton.ariaPressed = isAccepted;
    this.#renderCells(block, draft?.cells ?? line.cells);

    const { left, top, width, height, angle } = line.crop;
    const heightEm = Math.min(
      Math.max(height / pixelsPerEm, MIN_CROP_HEIGHT_EM),
      MAX_CROP_HEIGHT_EM,
    );
    this.#crop.setAttribute("viewBox", `${left} ${top} ${width} ${height}`);
    this.#crop.style.width = block.role === "table" ? "100%" : `${(heightEm * width) / height}em`;
    for (const layer of this.#crop.children) layer.setAttribute("transform", `rotate(${-angle})`);
    if (imageUrl && !this.#imageLayer.firstChild) {
      this.#imageLayer.append(createPageImage(imageUrl, page));
    }
    this.#boxLayer.replaceChildren(
      ...line.words.map((word) =>
        createRectangle(word.box, isLowConfidence(line, word) ? "low-confidence" : ""),
      ),
    );
  }

  getCells() {
    return Object.fromEntries(
      this.editors.map((editor) => [editor.dataset.cell, editor.textContent]),
    );
  }

  /** Return `{word, wordIndex, editor, range}` for each stored word that is in the editors' text. */
  locateWords() {
    return this.editors.flatMap((editor) => {
      let offset = 0;
      return this.line.words.flatMap((word, wordIndex) => {
        const start = editor.textContent.indexOf(word.text, offset);
        if (word.cell !== editor.dataset.cell || start < 0) return [];
        offset = start + word.text.length;
        const range = new Range();
        range.setStart(...findTextPosition(editor, start));
        range.setEnd(...findTextPosition(editor, offset));
        return [{ word, wordIndex, editor, range }];
      });
    });
  }

  outlineWord(wordIndex) {
    for (const [index, box] of [...this.#boxLayer.children].entries()) {
      box.classList.toggle("selected", index === wordIndex);
    }
  }

  #renderCells(block, cells) {
    if (
      this.editors.map((editor) => editor.dataset.cell).join("|") !== block.columns.join("|") ||
      !this.editors.length
    ) {
      this.editors = block.columns.map(createEditor);
      this.#cells.replaceChildren(...this.editors);
    }
    this.#cells.dir = block.right_to_left ? "rtl" : "ltr";
    this.#cells.style.gridTemplateColumns = block.column_widths
      .map((width) => `minmax(min-content, ${width}fr)`)
      .join(" ");
    for (const editor of this.editors) {
      const text = cells[editor.dataset.cell] ?? "";
      // Replacing equivalent text would move the caret, and end a composition.
      if (normalizeText(editor.textContent) !== normalizeText(text)) editor.textContent = text;
      editor.dir = this.line.right_to_left ? "rtl" : "ltr";
      editor.lang = this.line.language;
    }
  }
}

function createActionButton(className, symbol, title) {
  return createElement("button", { className, title, ariaLabel: title, tabIndex: -1 }, symbol);
}

function createEditor(cellKey, index) {
  const editor = createElement("div", {
    className: "editor",
    contentEditable: "plaintext-only",
    role: "textbox",
    ariaLabel: cellKey ? `Column ${index + 1}` : "Line text",
    autocapitalize: "off",
    spellcheck: false, // some browsers send checked text to a server
    translate: false,
  });
  editor.dataset.cell = cellKey;
  return editor;
}

function normalizeText(text) {
  return text.normalize().replace(/\s+/g, " ").trim();
}

/** Return the node and offset for the position `offset` in the text of `editor`. */
function findTextPosition(editor, offset) {
  for (const node of editor.childNodes) {
    if (node instanceof Text && offset <= node.length) return [node, offset];
    offset -= node.textContent.length;
  }
  return [editor, editor.childNodes.length];
}
