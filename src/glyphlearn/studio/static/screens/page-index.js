// The list of pages with their progress or, during a search, of the lines that match.

import { List, dispatch, focus, h, input, reveal, setText } from "../dom.js";
import { viewer } from "../server.js";

export class PageIndex {
  #none = h("p.note");

  /** Calls `go(page, line)` for a page or a match, and `leave()` when the search is left. */
  constructor({ go, leave }) {
    this.pages = new List(h("ul.index", { id: "page-list", ariaLabel: "Pages" }), (page) => pageRow(page, go));
    this.hits = new List(h("ul.index.hits", { ariaLabel: "Lines that match" }), ({ key, page, line, title }) => {
      const text = h("span", { dir: "auto" });
      const onclick = () => {
        this.hits.mark(key);
        go(page, line);
      };
      return { element: h("li", { onclick }, text, h("small", {}, title)), show: (hit) => setText(text, hit.text) };
    });
    this.search = input("Search", {
      ariaLabel: "Search the text",
      id: "search",
      type: "search",
      oninput: () => this.#typed(),
    });
    const keys = { Enter: () => this.#nextHit(1), "Shift+Enter": () => this.#nextHit(-1), Escape: leave };
    this.search.onkeydown = (event) => dispatch(event, keys);
    const lists = h("div.scroller", { tabIndex: -1 }, this.pages.element, this.#none, this.hits.element);
    this.element = h("div.pane", {}, h("div.toolbar", {}, this.search), lists);
    this.searchAgain = viewer(
      "search",
      () => this.search.value.trim() && { query: this.search.value },
      (hits) => {
        this.hits.show(hits);
        setText(this.#none, hits.length ? "" : "No line has that.");
      },
    );
  }

  focus() {
    focus(this.search);
    this.search.select();
  }

  #typed() {
    this.pages.element.hidden = Boolean(this.search.value.trim());
    if (this.pages.element.hidden) return this.searchAgain();
    this.hits.show([]);
    setText(this.#none, "");
  }

  #nextHit(step) {
    const { rows } = this.hits;
    const now = rows.findIndex(({ element }) => element.ariaCurrent === "true");
    const next = rows.at((now + step) % rows.length)?.element;
    next?.click();
    reveal(next);
  }
}

/** The first page of a file that has several carries the file's name. */
function pageRow({ key, title }, go) {
  const count = h("small");
  const bar = h("progress", { value: 0 });
  const [, file, number] = title.match(/^(.*), page (\d+)$/) ?? [];
  const name = h("span", {}, file ? `Page ${number}` : title);
  const element = h("li", { title, onclick: () => go(key) }, name, count, bar);
  if (number === "1") element.dataset.file = file;
  return {
    element,
    show({ lines, done, failed }) {
      setText(count, failed ? "unreadable" : lines === null ? "…" : lines ? `${done} of ${lines}` : "blank");
      if (bar.max !== (lines || 1) || bar.value !== done) Object.assign(bar, { max: lines || 1, value: done });
    },
  };
}
