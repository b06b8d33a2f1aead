// The dialogs for learning, export and keys.

import { requestJson, sendRequest } from "./api.js";
import { createElement, formatError, getElement } from "./dom.js";

const POLL_INTERVAL_MILLISECONDS = 500;

/**
 * `requireSaved` resolves once every edit is saved, `onLearned` is called after a learning job, and
 * `getFileId` returns the current result's ID.
 */
export function initializeDialogs({ requireSaved, onLearned, getFileId }) {
  for (const dialog of document.querySelectorAll("dialog")) {
    getElement(`open-${dialog.id}`).addEventListener("click", () => dialog.showModal());
    dialog.querySelector(".close").onclick = () => dialog.close();
  }
  initializeLearning(requireSaved, onLearned);
  initializeExport(requireSaved, getFileId);
}

function initializeLearning(requireSaved, onLearned) {
  const buttonLabel = getElement("open-learning").textContent;
  let timer;
  let wasRunning = false;

  async function requestStatus(method = "GET") {
    let status;
    try {
      if (method === "POST") await requireSaved();
      status = await requestJson("api/learning", method);
    } catch (error) {
      status = { state: "failed", message: error.message };
    }
    const isRunning = status.state === "running";
    const percentage = status.fraction ? ` ${Math.round(100 * status.fraction)}%` : "";
    getElement("open-learning").textContent = isRunning ? `Learning…${percentage}` : buttonLabel;
    renderLearningStatus(status);
    clearTimeout(timer);
    if (isRunning) timer = setTimeout(requestStatus, POLL_INTERVAL_MILLISECONDS);
    else if (wasRunning) onLearned();
    wasRunning = isRunning;
  }

  getElement("start-learning").onclick = () => requestStatus("POST");
  getElement("cancel-learning").onclick = () => requestStatus("DELETE");
  requestStatus();
}

function renderLearningStatus({ state, message = "", fraction, packs = [], warnings = [] }) {
  const isRunning = state === "running";
  getElement("start-learning").hidden = isRunning;
  getElement("cancel-learning").hidden = getElement("learning-progress").hidden = !isRunning;
  getElement("learning-progress").value = fraction ?? 0;
  showMessage(
    "learning-message",
    state === "failed" ? formatError({ message }) : message,
    state === "failed",
  );
  getElement("learning-warnings").replaceChildren(
    ...warnings.map((text) => createElement("li", {}, text)),
  );
  const formatRate = (rate) => (rate === null ? "–" : `${rate.toFixed(1)}%`);
  const table = getElement("learning-results");
  table.hidden = !packs.length;
  table.tBodies[0].replaceChildren(
    ...packs.map((pack) => {
      const values = [
        pack.script,
        pack.line_count,
        ...[pack.error_before, pack.error_after].map(formatRate),
      ];
      return createElement(
        "tr",
        {},
        ...values.map((value) => createElement("td", {}, value)),
        createElement(
          "td",
          { className: pack.failure ? "failed" : "" },
          pack.failure ?? pack.pack_path,
        ),
      );
    }),
  );
}

function initializeExport(requireSaved, getFileId) {
  const formatSelect = getElement("export-format");
  const button = getElement("start-export");
  const showFailure = (error) => showMessage("export-message", formatError(error), true);

  async function loadFormats() {
    showMessage("export-message", "");
    if (formatSelect.length) return;
    formatSelect.replaceChildren(
      ...(await requestJson("api/formats")).map((name) => new Option(name)),
    );
    button.disabled = false;
  }

  async function downloadExport() {
    showMessage("export-message", "Exporting…");
    await requireSaved();
    const query = getElement("export-scope").value === "file" ? `?file=${getFileId()}` : "";
    const response = await sendRequest(`api/export/${formatSelect.value}${query}`);
    const download = decodeURIComponent(response.headers.get("X-File-Name"));
    const href = URL.createObjectURL(await response.blob());
    createElement("a", { href, download }).click();
    getElement("export").addEventListener("close", () => URL.revokeObjectURL(href), { once: true });
    showMessage("export-message", `Exported ${download}`);
  }

  button.disabled = true;
  getElement("open-export").addEventListener("click", () => loadFormats().catch(showFailure));
  button.onclick = async () => {
    button.disabled = true;
    await downloadExport().catch(showFailure);
    button.disabled = false;
  };
}

function showMessage(id, text, isFailure = false) {
  Object.assign(getElement(id), { textContent: text, className: isFailure ? "failed" : "" });
}
