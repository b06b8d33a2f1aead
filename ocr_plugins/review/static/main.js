// Connects the views, the edit queue, the buttons and the keyboard.

import { requestJson, sendRequest } from "./api.js";
import { initializeDialogs } from "./dialogs.js";
import { formatError, getElement, showError } from "./dom.js";
import { EditQueue } from "./edit_queue.js";
import { ImageView } from "./image_view.js";
import { PageList } from "./page_list.js";
import { renderSaveStatus } from "./save_status.js";
import { TextView, isCaretAtSide, isCaretOnEdgeRow } from "./text_view.js";

const COMPOSITION_KEY_CODE = 229; // Safari ends a composition before its last keydown

window.onunhandledrejection = ({ reason }) => showError(reason);
getElement("error").lastElementChild.onclick = () => (getElement("error").hidden = true);

const listing = await requestJson("api/files").catch((error) => {
  showError(error);
  throw error;
});
const isLowConfidence = (line, word) => !line.accepted && word.confidence < listing.min_confidence;
const pageList = new PageList();
const textView = new TextView(isLowConfidence);
const imageView = new ImageView((lineId, wordIndex) => {
  textView.selectWord(
    textView.views.find((view) => view.line.id === lineId),
    wordIndex,
  );
});
const queue = new EditQueue(listing.id, {
  onPage(url, page) {
    pageList.updateSummary(url, page.summary);
    if (url !== current.url) return;
    current.page = page;
    renderPage();
  },
  onStatus: () =>
    renderSaveStatus(queue, (url) => pageList.findEntry(url)?.name ?? "a removed page"),
});
let current = {}; // url, page and imageUrl

function renderPage() {
  imageView.render(current.page, isLowConfidence);
  textView.render(current.page, current.imageUrl, (lineId) => queue.findDraft(current.url, lineId));
  showSelection(textView.activeView, false);
}

function showSelection(view, scrolls) {
  if (view) imageView.showSelection(view.line.id, textView.activate(view), scrolls);
}

async function openPage(entry) {
  if (!entry) return;
  URL.revokeObjectURL(current.imageUrl);
  const opened = (current = { url: entry.url });
  history.replaceState(null, "", `#${entry.url}`);
  document.title = `${entry.name} – ${listing.name}`;
  getElement("page-name").textContent = entry.name;
  getElement("toggle-pages").ariaExpanded = false;
  getElement("image-error").hidden = getElement("error").hidden = true;
  getElement("lines").classList.remove("no-image");
  pageList.setCurrent(entry.url);
  textView.clear();
  imageView.clear();
  await queue.loadPage(entry.url);
  if (opened !== current) return;
  const view = textView.views.find(({ line }) => !line.accepted) ?? textView.views[0];
  if (view) textView.focusLine(view);
  loadImage(opened);
}

async function loadImage(opened) {
  try {
    const blob = await (await sendRequest(`${opened.url}/image`)).blob();
    if (opened !== current) return;
    current.imageUrl = URL.createObjectURL(blob);
    imageView.setImage(current.imageUrl);
    renderPage();
  } catch (error) {
    if (opened !== current) return;
    const textContent = `${formatError(error)} You can still edit the text.`;
    Object.assign(getElement("image-error"), { textContent, hidden: false });
    getElement("lines").classList.add("no-image");
  }
}

function setAccepted(view, accepted) {
  queue.updateDraft(current.url, view.line, { accepted });
  view.element.classList.toggle("accepted", accepted);
  queue.saveDrafts();
}

function getNeighborView(view, offset) {
  return textView.views[textView.views.indexOf(view) + offset];
}

function acceptAndAdvance(view) {
  setAccepted(view, true);
  const next = getNeighborView(view, 1);
  if (next) textView.focusLine(next);
  else getElement("next-page").focus();
}

async function deleteLine(view) {
  const { url } = current;
  const edit = { type: "delete", line_id: view.line.id, expected: [view.getCells()] };
  const neighbor = getNeighborView(view, 1) ?? getNeighborView(view, -1);
  await queue.sendEdit(url, edit).catch((error) => {
    if (!error.isTransient) queue.loadPage(url);
    throw error;
  });
  if (textView.views.includes(neighbor)) textView.focusLine(neighbor);
}

async function addLine() {
  const { url, page } = current;
  const view = textView.activeView;
  const [left, top, right, bottom] = view?.line.box ?? [0, 0, page.width, page.height / 30];
  const box = await imageView.requestBox([left, bottom, right, 2 * bottom - top]);
  if (box) await focusChangedLine(() => queue.sendEdit(url, { type: "add", box }));
  else if (textView.views.includes(view)) textView.focusLine(view);
}

function revertEdit(direction) {
  return focusChangedLine(async () => {
    const url = await queue.revertEdit(direction);
    if (url && url !== current.url) await openPage(pageList.findEntry(url));
  });
}

/** Run the asynchronous `change`, then focus the first line of this page that it changed. */
async function focusChangedLine(change) {
  await queue.saveDrafts();
  const { url } = current;
  const serializeLine = ({ line }) => JSON.stringify([line.id, line.cells, line.accepted]);
  const oldLines = textView.views.map(serializeLine);
  await change();
  const view = textView.views.find((view, index) => serializeLine(view) !== oldLines[index]);
  if (view && url === current.url) textView.focusLine(view);
}

/** Return the shortcut of `event`, such as "Ctrl+z". Non-Latin layouts use the key's position. */
function getShortcut(event) {
  const { key, code } = event;
  const isNonLatinLetter = /^\P{ASCII}/u.test(key) && code.startsWith("Key");
  const name = isNonLatinLetter ? code.slice(3) : key;
  const modifiers = [
    (event.ctrlKey || event.metaKey) && "Ctrl",
    event.altKey && "Alt",
    event.shiftKey && "Shift",
  ];
  return [...modifiers.filter(Boolean), name.length === 1 ? name.toLowerCase() : name].join("+");
}

function moveVertically(view, editor, direction) {
  const neighbor = getNeighborView(view, direction);
  if (!neighbor || !isCaretOnEdgeRow(editor, direction)) return false;
  textView.focusLine(neighbor, view.editors.indexOf(editor));
}

function moveToAdjacentCell(view, editor, direction) {
  const step = editor.parentElement.dir === "rtl" ? -direction : direction;
  const neighbor = view.editors[view.editors.indexOf(editor) + step];
  if (!neighbor || !isCaretAtSide(editor, direction)) return false;
  neighbor.focus();
  const entersAtEnd = direction < 0 === (neighbor.dir === "ltr");
  getSelection().collapse(neighbor, entersAtEnd ? neighbor.childNodes.length : 0);
}

// A handler returns false to leave the key to the browser.
const PAGE_SHORTCUTS = {
  "Alt+ArrowDown": () => openPage(pageList.getNeighbor(1)),
  "Alt+ArrowUp": () => openPage(pageList.getNeighbor(-1)),
  "Ctrl+z": () => revertEdit("undo"),
  "Ctrl+Shift+z": () => revertEdit("redo"),
  "Ctrl+y": () => revertEdit("redo"),
  "Ctrl+s": () => queue.saveDrafts(),
  "Ctrl+Enter": addLine,
};
const LINE_SHORTCUTS = {
  Enter: acceptAndAdvance,
  "Shift+Enter": (view) => setAccepted(view, false),
  "Ctrl+d": deleteLine,
  Tab: () => textView.selectLowConfidenceWord(1),
  "Shift+Tab": () => textView.selectLowConfidenceWord(-1),
  ArrowDown: (view, editor) => moveVertically(view, editor, 1),
  ArrowUp: (view, editor) => moveVertically(view, editor, -1),
  ArrowLeft: (view, editor) => moveToAdjacentCell(view, editor, -1),
  ArrowRight: (view, editor) => moveToAdjacentCell(view, editor, 1),
  Escape: () => getElement("show-crops").focus(),
};

document.onkeydown = (event) => {
  if (event.isComposing || event.keyCode === COMPOSITION_KEY_CODE) return;
  if (event.defaultPrevented || document.querySelector("dialog[open]")) return;
  const shortcut = getShortcut(event);
  // A key that is held down must not accept or delete lines unseen.
  if (event.repeat && ["Enter", "Ctrl+d"].includes(shortcut)) return event.preventDefault();
  const view = event.target.isContentEditable && textView.findView(event.target);
  const handler = (view && LINE_SHORTCUTS[shortcut]) || PAGE_SHORTCUTS[shortcut];
  if (handler && handler(view, event.target) !== false) event.preventDefault();
};

const lines = getElement("lines");
for (const type of ["input", "compositionend"]) {
  lines.addEventListener(type, ({ target, isComposing }) => {
    const view = textView.findView(target);
    if (!view) return;
    queue.updateDraft(current.url, view.line, { cells: view.getCells() });
    if (!isComposing) queue.scheduleSave();
  });
}
lines.onpaste = (event) => {
  event.preventDefault();
  // Unlike a DOM change, this command keeps the caret and fires `input`.
  const text = event.clipboardData.getData("text/plain").replace(/\s+/g, " ");
  document.execCommand("insertText", false, text);
};
lines.onclick = ({ target }) => {
  const view = textView.findView(target);
  if (!view || target.isContentEditable) return;
  textView.focusLine(view);
  if (target.matches(".accept")) setAccepted(view, !view.element.matches(".accepted"));
  else if (target.matches(".delete")) deleteLine(view);
};
document.onselectionchange = () => showSelection(textView.findView(getSelection().focusNode), true);

getElement("next-word").onclick = () => textView.selectLowConfidenceWord(1, true);
getElement("undo").onclick = PAGE_SHORTCUTS["Ctrl+z"];
getElement("redo").onclick = PAGE_SHORTCUTS["Ctrl+y"];
getElement("next-page").onclick = PAGE_SHORTCUTS["Alt+ArrowDown"];
getElement("previous-page").onclick = PAGE_SHORTCUTS["Alt+ArrowUp"];
getElement("add-line").onclick = addLine;
getElement("toggle-pages").onclick = ({ target }) => {
  target.ariaExpanded = target.ariaExpanded !== "true";
};
const cropToggle = getElement("show-crops");
cropToggle.checked = localStorage.getItem("show-crops") !== "false";
cropToggle.onchange = () => {
  localStorage.setItem("show-crops", cropToggle.checked);
  lines.classList.toggle("hide-crops", !cropToggle.checked);
};
cropToggle.onchange();

window.onhashchange = () => openPage(pageList.findEntry(location.hash.slice(1)));
window.onblur = () => queue.saveDrafts();
window.onfocus = () => current.page && queue.loadPage(current.url).catch(() => {}); // saving reports errors
window.onbeforeunload = (event) => {
  const hasConflict = [...queue.drafts].some((draft) => draft.conflict);
  if (queue.connectionError || hasConflict) event.preventDefault();
};

initializeDialogs({
  getFileId: () => pageList.findEntry(current.url).fileId,
  async requireSaved() {
    await queue.saveDrafts();
    if (queue.drafts.size)
      throw new Error("some edits are not saved; close this dialog to see why");
  },
  async onLearned() {
    pageList.setListing(await requestJson("api/files"));
    await queue.loadPage(current.url);
  },
});
pageList.setListing(listing);
openPage(pageList.findEntry(location.hash.slice(1)) ?? pageList.getInitialEntry());
