// The list of pages, with their estimated accuracy and progress.

import { createElement, getElement } from "./dom.js";

const SORT_KEYS_NAME = `${location.pathname}sort-keys`;
const compareNames = new Intl.Collator(undefined, { numeric: true }).compare;

export class PageList {
  #entries = [];
  #currentUrl;

  constructor() {
    const order = getElement("page-order");
    order.value = localStorage.getItem("page-order") ?? order.value;
    order.onchange = () => {
      localStorage.setItem("page-order", order.value);
      sessionStorage.removeItem(SORT_KEYS_NAME);
      this.#sortEntries();
    };
  }

  /** Show `listing`, the response of `api/files`. */
  setListing({ files, errors }) {
    this.#entries = files.flatMap(({ id, name, pages }) =>
      pages.map((summary) => ({
        fileId: id,
        url: `api/files/${id}/pages/${summary.number}`,
        name: pages.length > 1 || summary.number > 1 ? `${name}, page ${summary.number}` : name,
        summary,
      })),
    );
    for (const entry of this.#entries) {
      entry.link = createElement("a", { href: `#${entry.url}`, title: entry.name, tabIndex: -1 });
      renderEntry(entry);
    }
    this.#sortEntries();
    this.#renderTotal();
    const details = getElement("file-errors");
    details.hidden = !errors.length;
    details.firstElementChild.textContent = `Files not listed: ${errors.length}`;
    details.lastElementChild.replaceChildren(
      ...errors.map((text) => createElement("li", {}, text)),
    );
  }

  findEntry(url) {
    return this.#entries.find((entry) => entry.url === url);
  }

  /** Return the first page that has a line to accept, or else the first page. */
  getInitialEntry() {
    return this.#entries.find(({ summary }) => !isComplete(summary)) ?? this.#entries[0];
  }

  /** Return the entry `offset` positions after the current one, if any. */
  getNeighbor(offset) {
    return this.#entries[this.#entries.indexOf(this.findEntry(this.#currentUrl)) + offset];
  }

  setCurrent(url) {
    const previous = this.findEntry(this.#currentUrl);
    if (previous) Object.assign(previous.link, { ariaCurrent: null, tabIndex: -1 });
    this.#currentUrl = url;
    const link = this.findEntry(url)?.link;
    if (link) Object.assign(link, { ariaCurrent: "page", tabIndex: 0 });
    link?.scrollIntoView({ block: "nearest" });
    getElement("previous-page").disabled = !this.getNeighbor(-1);
    getElement("next-page").disabled = !this.getNeighbor(1);
  }

  updateSummary(url, summary) {
    const entry = this.findEntry(url);
    if (entry) renderEntry(Object.assign(entry, { summary }));
    this.#renderTotal();
  }

  #sortEntries() {
    const usesAccuracy = getElement("page-order").value === "accuracy";
    // Corrections raise a page's accuracy. Sorting by the first value that this tab saw keeps the
    // next page the same after a reload.
    const sortKeys = JSON.parse(sessionStorage.getItem(SORT_KEYS_NAME)) ?? {};
    for (const { url, summary } of this.#entries) sortKeys[url] ??= summary.accuracy ?? 0;
    sessionStorage.setItem(SORT_KEYS_NAME, JSON.stringify(sortKeys));
    const getAccuracy = ({ url }) => (usesAccuracy ? sortKeys[url] : 0);
    this.#entries.sort((a, b) => getAccuracy(a) - getAccuracy(b) || compareNames(a.name, b.name));
    const fragment = new DocumentFragment();
    for (const { link } of this.#entries) fragment.append(createElement("li", {}, link));
    getElement("page-list").replaceChildren(fragment);
    this.setCurrent(this.#currentUrl);
  }

  #renderTotal() {
    const sumField = (name) => this.#entries.reduce((sum, { summary }) => sum + summary[name], 0);
    const [value, max] = [sumField("accepted_count"), sumField("line_count")];
    const [progress, label] = getElement("total").children;
    Object.assign(progress, { max: max || 1, value });
    label.textContent = `${value.toLocaleString()} of ${max.toLocaleString()} lines accepted`;
  }
}

function isComplete(summary) {
  return summary.accepted_count === summary.line_count;
}

function renderEntry({ link, name, summary }) {
  const { accuracy, accepted_count: value, line_count: lineCount } = summary;
  link.classList.toggle("complete", isComplete(summary));
  link.replaceChildren(
    createElement("span", { className: "name", dir: "auto" }, name),
    createElement(
      "span",
      { className: "accuracy", title: "Estimated accuracy" },
      accuracy === null ? "no text" : `${Math.floor(accuracy)}%`,
    ),
    createElement("progress", { max: lineCount || 1, value, ariaHidden: "true" }),
    createElement("span", { className: "count", title: "Accepted lines" }, `${value}/${lineCount}`),
  );
}
