// Displays the state of an `EditQueue`: saved or not, connection errors and conflicts.

import { createElement, formatError, getElement, showError } from "./dom.js";

/** `getPageName` returns the name for a page's URL. */
export function renderSaveStatus(queue, getPageName) {
  const conflicts = [...queue.drafts].filter((draft) => draft.conflict);
  const hasFailed = Boolean(queue.connectionError || conflicts.length);
  const status = getElement("save-status");
  status.textContent = hasFailed ? "Not saved" : queue.drafts.size ? "Saving…" : "Saved";
  status.classList.toggle("failed", hasFailed);
  getElement("undo").disabled = !queue.canRevert("undo");
  getElement("redo").disabled = !queue.canRevert("redo");
  const alert = getElement("connection-error");
  alert.hidden = !queue.connectionError;
  if (queue.connectionError) {
    const cause = formatError(queue.connectionError);
    alert.textContent = `${cause} This browser keeps your edits until they can be saved.`;
  }
  // Rebuilding unchanged alerts would remove a button between the press and the release.
  const container = getElement("conflicts");
  const signature = conflicts
    .map(({ key, revision, conflict }) => JSON.stringify([key, revision, conflict]))
    .join();
  if (container.dataset.signature === signature) return;
  container.dataset.signature = signature;
  container.replaceChildren(
    ...conflicts.map((draft) => createConflictAlert(queue, draft, getPageName(draft.url))),
  );
}

function createConflictAlert(queue, draft, pageName) {
  const describeText = (label, cells) => [
    createElement("dt", {}, label),
    createElement("dd", { dir: "auto" }, Object.values(cells).join(" | ")),
  ];
  const createButton = (label, keepsDraft) => {
    const onclick = () => queue.resolveConflict(draft, keepsDraft).catch(showError);
    return createElement("button", { onclick }, label);
  };
  const { cells, message } = draft.conflict;
  const texts = [
    ...describeText("Yours", draft.cells),
    ...(cells ? describeText("Saved", cells) : []),
  ];
  return createElement(
    "div",
    { className: "alert" },
    createElement("span", {}, "Not saved in ", createElement("bdi", {}, pageName), `: ${message}.`),
    createElement("dl", {}, ...texts),
    ...(cells ? [createButton("Keep mine", true)] : []),
    createButton("Discard mine", false),
  );
}
