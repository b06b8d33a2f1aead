// Sends edits one at a time. A draft is typed text that the server has not confirmed; it stays in
// localStorage until then, so it survives a reload and a server restart.

import { requestJson } from "./api.js";

const SAVE_DELAY_MILLISECONDS = 500;
const RETRY_DELAY_MILLISECONDS = 2000;

export function listLines(page) {
  return page.blocks.flatMap((block) => block.lines);
}

export class EditQueue {
  drafts = new Set();
  connectionError = null;
  #storagePrefix;
  #listener;
  #history;
  #lastTask = Promise.resolve();
  #timer;

  /** `listener` has `onPage(url, page)` for each page received, and `onStatus()`. */
  constructor(resultsId, listener) {
    this.#storagePrefix = `ocr-plugins:${resultsId}:`;
    this.#listener = listener;
    this.#history = JSON.parse(sessionStorage.getItem(location.pathname)) ?? { undo: [], redo: [] };
    for (const [key, value] of Object.entries(localStorage)) {
      if (key.startsWith(this.#storagePrefix)) this.drafts.add(JSON.parse(value));
    }
  }

  findDraft(url, lineId) {
    return [...this.drafts].find((draft) => draft.url === url && draft.lineId === lineId);
  }

  /** Record `changes` (`cells`, `accepted`) to `line`, as last displayed, of the page at `url`. */
  updateDraft(url, line, changes) {
    const draft = this.findDraft(url, line.id) ?? {
      key: this.#storagePrefix + crypto.randomUUID(),
      url,
      lineId: line.id,
      expected: [line.cells],
      cells: line.cells,
      revision: 0,
    };
    this.drafts.add(Object.assign(draft, changes, { revision: draft.revision + 1 }));
    clearTimeout(this.#timer);
    this.#storeDraft(draft);
    this.#listener.onStatus();
  }

  scheduleSave(delayMilliseconds = SAVE_DELAY_MILLISECONDS) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.saveDrafts(), delayMilliseconds);
  }

  saveDrafts() {
    return this.#enqueue(() => {});
  }

  /** Resolve the conflict of `draft`, by saving it over the stored text or by discarding it. */
  resolveConflict(draft, keepsDraft) {
    if (keepsDraft) Object.assign(draft, { expected: [draft.conflict.cells], conflict: null });
    else this.#removeDraft(draft);
    return this.loadPage(draft.url);
  }

  loadPage(url) {
    return this.#enqueue(async () => this.#listener.onPage(url, await requestJson(url)));
  }

  sendEdit(url, edit) {
    return this.#enqueue(() => this.#postEdit(url, edit));
  }

  /** Whether `direction`, which is "undo" or "redo", has an edit to revert. */
  canRevert(direction) {
    return this.#history[direction].length > 0 || (direction === "undo" && this.drafts.size > 0);
  }

  /** Revert the last edit in `direction`. Return the URL of its page, if there was one. */
  revertEdit(direction) {
    return this.#enqueue(async () => {
      if (this.connectionError) throw this.connectionError;
      const entry = this.#history[direction].pop();
      if (!entry) return null;
      const edit = { type: "undo", edit_id: entry.editId };
      await this.#postEdit(entry.url, edit, direction === "undo" ? "redo" : "undo");
      return entry.url;
    });
  }

  /** Run `task` after all earlier tasks, and after an attempt to save the drafts. */
  #enqueue(task) {
    const result = this.#lastTask
      .then(() => this.#sendDrafts())
      .then(task)
      .finally(() => {
        sessionStorage.setItem(location.pathname, JSON.stringify(this.#history));
        this.#listener.onStatus();
      });
    this.#lastTask = result.catch(() => {}); // the caller handles the error
    return result;
  }

  async #sendDrafts() {
    for (const draft of [...this.drafts].filter((draft) => !draft.conflict)) {
      try {
        await this.#sendDraft(draft);
      } catch (error) {
        if (error.isTransient !== false) {
          this.connectionError = error;
          this.scheduleSave(RETRY_DELAY_MILLISECONDS);
          return;
        }
        const page = await requestJson(draft.url).catch(() => null);
        const line = page && listLines(page).find((line) => line.id === draft.lineId);
        draft.conflict = { message: error.message, cells: line?.cells };
        if (page) this.#listener.onPage(draft.url, page);
      }
    }
    this.connectionError = null;
  }

  async #sendDraft(draft) {
    const { url, cells, accepted, revision } = draft;
    // If the response is lost, the server may have either text.
    draft.expected = [...new Set([...draft.expected, cells])];
    this.#storeDraft(draft);
    const edit = { type: "set", line_id: draft.lineId, expected: draft.expected, cells, accepted };
    await this.#postEdit(url, edit, null, () => {
      if (draft.revision === revision) this.#removeDraft(draft);
      else draft.expected = [cells];
    });
  }

  async #postEdit(url, edit, historyName = null, onSaved = () => {}) {
    const { page, edit_id: editId } = await requestJson(url, "POST", edit);
    if (editId) {
      this.#history[historyName ?? "undo"].push({ url, editId });
      if (!historyName) this.#history.redo = [];
    }
    onSaved();
    this.#listener.onPage(url, page);
  }

  #storeDraft(draft) {
    localStorage.setItem(draft.key, JSON.stringify({ ...draft, conflict: null }));
  }

  #removeDraft(draft) {
    this.drafts.delete(draft);
    localStorage.removeItem(draft.key);
  }
}
