// The zoomable page image, with boxes for lines and words.

import { createPageImage, createRectangle, createSvgElement, getElement } from "./dom.js";
import { listLines } from "./edit_queue.js";

const ZOOM_STEP = 1.25;
const MIN_ZOOM = 0.25; // 1 fits the width
const MAX_ZOOM = 16;
const MIN_DRAG_PIXELS = 4;
const BOX_STEP_FRACTION = 0.005; // of the page's height, for each arrow key press
const ARROW_DIRECTIONS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export class ImageView {
  #viewport = getElement("viewport");
  #imageLayer = createSvgElement("g");
  #boxLayer = createSvgElement("g");
  #drawingLayer = createSvgElement("g");
  #svg = createSvgElement("svg", {}, this.#imageLayer, this.#boxLayer, this.#drawingLayer);
  #zoom = 1;
  #page;
  #boxRequest = null;
  #onWordClick;

  /** `onWordClick` gets a line's ID and the index of a word in that line. */
  constructor(onWordClick) {
    this.#onWordClick = onWordClick;
    this.#viewport.append(this.#svg);
    this.#viewport.onpointerdown = (event) => this.#startDrag(event);
    this.#viewport.onkeydown = (event) => this.#handleKey(event);
    this.#viewport.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const exponent = -Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY) / 50, 1);
      this.#setZoom(this.#zoom * ZOOM_STEP ** exponent, event);
    };
    getElement("zoom-in").onclick = () => this.#setZoom(this.#zoom * ZOOM_STEP);
    getElement("zoom-out").onclick = () => this.#setZoom(this.#zoom / ZOOM_STEP);
    getElement("zoom-fit").onclick = () => this.#setZoom(1);
  }

  clear() {
    this.#finishBoxRequest(null);
    this.#imageLayer.replaceChildren();
    this.#boxLayer.replaceChildren();
    this.#viewport.scrollTo(0, 0);
  }

  setImage(url) {
    this.#imageLayer.replaceChildren(createPageImage(url, this.#page));
  }

  /** Draw the boxes of `page`. `isLowConfidence` gets a line and one of its words. */
  render(page, isLowConfidence) {
    this.#page = page;
    this.#svg.setAttribute("viewBox", `0 0 ${page.width} ${page.height}`);
    this.#boxLayer.replaceChildren(
      ...listLines(page).map((line) => {
        const words = line.words.map((word) =>
          createRectangle(
            word.box,
            isLowConfidence(line, word) ? "word-box low-confidence" : "word-box",
          ),
        );
        const box = createRectangle(line.box, line.accepted ? "line-box accepted" : "line-box");
        return createSvgElement("g", { "data-line": line.id }, ...words, box);
      }),
    );
  }

  /** Outline the line `lineId` and its word `wordIndex`. With `scrolls`, make them visible. */
  showSelection(lineId, wordIndex, scrolls) {
    for (const box of this.#boxLayer.querySelectorAll(".active, .selected")) {
      box.classList.remove("active", "selected");
    }
    const group = this.#boxLayer.querySelector(`[data-line="${lineId}"]`);
    group?.lastChild.classList.add("active");
    group?.children[wordIndex]?.classList.add("selected");
    if (!group || !scrolls) return;
    const box = (group.children[wordIndex] ?? group).getBoundingClientRect();
    const view = this.#viewport.getBoundingClientRect();
    const getOffset = (start, end) =>
      box[start] < view[start] || box[end] > view[end]
        ? (box[start] + box[end] - view[start] - view[end]) / 2
        : 0;
    this.#viewport.scrollBy(getOffset("left", "right"), getOffset("top", "bottom"));
  }

  /** Let the user draw a box, or adjust `initialBox`. Resolve to it, or to null if cancelled. */
  requestBox(initialBox) {
    this.#finishBoxRequest(null);
    this.#boxRequest = Promise.withResolvers();
    this.#setDrawing(true);
    this.#drawBox(initialBox);
    this.#viewport.focus();
    this.#drawingLayer.firstChild.scrollIntoView({ block: "nearest" });
    return this.#boxRequest.promise;
  }

  #setDrawing(isDrawing) {
    getElement("box-hint").hidden = !isDrawing;
    this.#viewport.classList.toggle("drawing", isDrawing);
    this.#drawingLayer.replaceChildren();
  }

  #drawBox([x1, y1, x2, y2]) {
    const clampSpan = (first, second, size) => {
      const start = Math.round(Math.min(Math.max(Math.min(first, second), 0), size - 1));
      return [start, Math.round(Math.min(Math.max(first, second, start + 1), size))];
    };
    const [left, right] = clampSpan(x1, x2, this.#page.width);
    const [top, bottom] = clampSpan(y1, y2, this.#page.height);
    this.#boxRequest.box = [left, top, right, bottom];
    this.#drawingLayer.replaceChildren(createRectangle(this.#boxRequest.box, "new-box"));
  }

  #finishBoxRequest(box) {
    this.#boxRequest?.resolve(box);
    this.#boxRequest = null;
    this.#setDrawing(false);
  }

  #handleKey(event) {
    const direction = ARROW_DIRECTIONS[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (["+", "=", "-"].includes(event.key)) {
      this.#setZoom(this.#zoom * (event.key === "-" ? 1 / ZOOM_STEP : ZOOM_STEP));
    } else if (this.#boxRequest && ["Enter", "Escape"].includes(event.key)) {
      this.#finishBoxRequest(event.key === "Enter" ? this.#boxRequest.box : null);
    } else if (this.#boxRequest && direction) {
      const step = Math.ceil(BOX_STEP_FRACTION * this.#page.height);
      const moveEdge = (value, index) =>
        value + (event.shiftKey && index < 2 ? 0 : step * direction[index % 2]);
      this.#drawBox(this.#boxRequest.box.map(moveEdge));
    } else {
      return;
    }
    event.preventDefault();
  }

  /** Pan or draw until the pointer is released. Without movement, it is a click on a word. */
  #startDrag(start) {
    if (start.button !== 0 || !this.#svg.contains(start.target)) return;
    const { scrollLeft, scrollTop } = this.#viewport;
    const origin = this.#toPagePoint(start);
    const group = start.target.closest("[data-line]");
    const wordIndex = [...(group?.children ?? [])].indexOf(start.target);
    let hasMoved = false;
    this.#viewport.setPointerCapture(start.pointerId);
    this.#viewport.onpointermove = (event) => {
      const [x, y] = [event.clientX - start.clientX, event.clientY - start.clientY];
      hasMoved ||= Math.hypot(x, y) >= MIN_DRAG_PIXELS;
      if (hasMoved && this.#boxRequest) this.#drawBox([...origin, ...this.#toPagePoint(event)]);
      else if (hasMoved) this.#viewport.scrollTo(scrollLeft - x, scrollTop - y);
    };
    this.#viewport.onpointerup = this.#viewport.onpointercancel = ({ type }) => {
      this.#viewport.onpointermove = this.#viewport.onpointerup = null;
      if (type === "pointercancel") return;
      if (this.#boxRequest && hasMoved) this.#finishBoxRequest(this.#boxRequest.box);
      else if (!this.#boxRequest && !hasMoved && group)
        this.#onWordClick(group.dataset.line, wordIndex);
    };
  }

  #toPagePoint({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(
      this.#svg.getScreenCTM().inverse(),
    );
    return [x, y];
  }

  /** Set the zoom. The image stays fixed under `pointer`, by default the center of the view. */
  #setZoom(zoom, pointer) {
    const view = this.#viewport.getBoundingClientRect();
    const x = pointer?.clientX ?? view.left + view.width / 2;
    const y = pointer?.clientY ?? view.top + view.height / 2;
    const before = this.#svg.getBoundingClientRect();
    this.#zoom = Math.min(Math.max(zoom, MIN_ZOOM), MAX_ZOOM);
    this.#svg.style.width = `${100 * this.#zoom}%`;
    const after = this.#svg.getBoundingClientRect();
    const ratio = after.width / before.width;
    this.#viewport.scrollBy(
      after.left + (x - before.left) * ratio - x,
      after.top + (y - before.top) * ratio - y,
    );
  }
}
