// The editable lines of a page, and the navigation among their words.

import { createElement, getElement } from "./dom.js";
import { listLines } from "./edit_queue.js";
import { LineView } from "./line_view.js";

const FITTED_LINE_FRACTION = 0.95; // the remaining, longest lines may wrap
const MEASURING_FONT_PIXELS = 100;

export class TextView {
  views = [];
  activeView = null;
  #container = getElement("lines");
  #isLowConfidence;
  #pixelsPerEm; // of the page image

  /** `isLowConfidence` gets a line and one of its words. */
  constructor(isLowConfidence) {
    this.#isLowConfidence = isLowConfidence;
  }

  clear() {
    this.views = [];
    this.activeView = null;
    this.#container.replaceChildren();
    this.#container.scrollTop = 0;
  }

  /** Display `page`, reusing the elements of its lines. `findDraft` gets a line's ID. */
  render(page, imageUrl, findDraft) {
    if (!this.views.length) this.#fitTextSize(page);
    const [pixelsPerEm, isLowConfidence] = [this.#pixelsPerEm, this.#isLowConfidence];
    const context = { page, imageUrl, pixelsPerEm, isLowConfidence };
    const oldViews = new Map(this.views.map((view) => [view.line.id, view]));
    this.views = page.blocks.flatMap((block) =>
      block.lines.map((line) => {
        const view = oldViews.get(line.id) ?? new LineView();
        view.render(line, block, findDraft(line.id), context);
        return view;
      }),
    );
    const elements = this.views.map((view) => view.element);
    if (!elements.length) elements.push(createElement("p", {}, "This page has no text."));
    // Moving an element would remove its focus.
    for (const child of [...this.#container.children])
      if (!elements.includes(child)) child.remove();
    for (const [index, element] of elements.entries()) {
      const current = this.#container.children[index] ?? null;
      if (current !== element) this.#container.insertBefore(element, current);
    }
    if (!this.views.includes(this.activeView)) this.activeView = null;
    this.#highlightWords();
  }

  findView(node) {
    return this.views.find((view) => view.element.contains(node));
  }

  /** Mark the line of `view` as the current one. Return the index of the word at the caret. */
  activate(view) {
    this.activeView?.element.classList.remove("active");
    this.activeView?.outlineWord(-1);
    this.activeView = view;
    view.element.classList.add("active");
    const { focusNode, focusOffset } = getSelection();
    const located = view
      .locateWords()
      .findLast(({ range }) => focusNode && range.isPointInRange(focusNode, focusOffset));
    view.outlineWord(located?.wordIndex);
    return located?.wordIndex;
  }

  /** Put the caret at the start of the cell `cellIndex` in `view`, or select `range` in it. */
  focusLine(view, cellIndex = 0, range = null) {
    const editor = view.editors[cellIndex] ?? view.editors[0];
    editor.focus({ preventScroll: true });
    getSelection().collapse(editor, 0);
    if (range) {
      getSelection().removeAllRanges();
      getSelection().addRange(range);
    }
    view.element.scrollIntoView({ block: "nearest" });
  }

  selectWord(view, wordIndex) {
    const located = view.locateWords().find((item) => item.wordIndex === wordIndex);
    this.focusLine(view, view.editors.indexOf(located?.editor), located?.range);
  }

  /** Select the next low-confidence word in `direction` (1 or -1). Return whether there is one. */
  selectLowConfidenceWord(direction, wraps = false) {
    const selection = getSelection();
    const caret = this.findView(selection.anchorNode) && selection.getRangeAt(0);
    const candidates = this.#locateWords((line, word) => this.#isLowConfidence(line, word));
    const isAfterCaret = ({ range }) =>
      range.compareBoundaryPoints(Range.START_TO_START, caret) >= 0 &&
      range.compareBoundaryPoints(Range.END_TO_END, caret) > 0;
    const isBeforeCaret = ({ range }) => range.compareBoundaryPoints(Range.START_TO_END, caret) < 0;
    const found =
      caret && (direction > 0 ? candidates.find(isAfterCaret) : candidates.findLast(isBeforeCaret));
    const next = found || (wraps && candidates[0]);
    if (next) this.selectWord(next.view, next.wordIndex);
    return Boolean(next);
  }

  /** Choose sizes at which lines do not wrap, and each word is below its own image. */
  #fitTextSize(page) {
    const context = new OffscreenCanvas(1, 1).getContext("2d");
    const style = getComputedStyle(this.#container);
    const measureLine = (line) => {
      const family = style.getPropertyValue(line.language === "ur" ? "--urdu-font" : "--text-font");
      context.font = `${MEASURING_FONT_PIXELS}px ${family}`;
      const widthEm = context.measureText(line.cells[""]).width / MEASURING_FONT_PIXELS;
      return { widthEm, pixelsPerEm: line.crop.width / widthEm };
    };
    const sizes = listLines(page)
      .filter((line) => line.cells[""])
      .map(measureLine);
    const getQuantile = (name, fraction) =>
      sizes.map((size) => size[name]).sort((a, b) => a - b)[Math.floor(fraction * sizes.length)];
    this.#pixelsPerEm = getQuantile("pixelsPerEm", 0.5) ?? 1;
    this.#container.style.setProperty(
      "--line-width-em",
      getQuantile("widthEm", FITTED_LINE_FRACTION) ?? 1,
    );
  }

  #locateWords(predicate) {
    return this.views.flatMap((view) =>
      view
        .locateWords()
        .filter(({ word }) => predicate(view.line, word))
        .map((located) => ({ ...located, view })),
    );
  }

  #highlightWords() {
    const createHighlight = (predicate) =>
      new Highlight(...this.#locateWords(predicate).map(({ range }) => range));
    const lowConfidence = createHighlight(this.#isLowConfidence);
    CSS.highlights.set(
      "corrected",
      createHighlight((_, word) => word.corrected),
    );
    CSS.highlights.set("low-confidence", lowConfidence);
    getElement("next-word").textContent = `Next low-confidence word (${lowConfidence.size})`;
    getElement("next-word").disabled = !lowConfidence.size;
  }
}

/** Return whether the caret is at the left (`direction` -1) or right end of `editor`. */
export function isCaretAtSide(editor, direction) {
  const { isCollapsed, focusNode, focusOffset } = getSelection();
  const remainder = new Range();
  remainder.selectNodeContents(editor);
  if (direction > 0 === (editor.dir === "ltr")) remainder.setStart(focusNode, focusOffset);
  else remainder.setEnd(focusNode, focusOffset);
  return isCollapsed && !remainder.toString();
}

/** Return whether the caret can leave `editor` in `direction` (1 is down) without passing text. */
export function isCaretOnEdgeRow(editor, direction) {
  const caret = [...getSelection().getRangeAt(0).getClientRects()].at(direction > 0 ? -1 : 0);
  const rowHeight = parseFloat(getComputedStyle(editor).lineHeight);
  const { top, bottom, height } = editor.getBoundingClientRect();
  if (!caret) return direction < 0 || height < 2 * rowHeight;
  const middle = caret.top + caret.height / 2;
  return (direction > 0 ? bottom - middle : middle - top) < rowHeight;
}
