// A list of rows with a cursor. The server reorders it as it learns, but never the rows that are in hand.

import { post } from "./api.js";
import { showEmpty } from "./dom.js";
import { change, current, events, state } from "./state.js";

export class Queue {
  rows = [];
  view = null;
  #cursor = 0;
  #taken = []; // the keys of rows that are done, so that undoing can bring them back in front
  #returning = [];
  #asked = 0;
  #scrolled = 0; // how many rows have been scrolled through, and so stay in place

  /**
   * `makeRow()` gives an object with `element`, `show(data)` and perhaps `enter()`.
   * `whyEmpty(view)` gives a title and advice.
   */
  constructor(list, makeRow, whyEmpty) {
    Object.assign(this, { list, makeRow, whyEmpty });
    events.addEventListener("changed", () => this.#refresh());
    events.addEventListener("undone", () => (this.#returning = this.#taken.splice(-1)));
    addEventListener("scroll", () => {
      if (this.#scrolled >= this.rows.length || list.getBoundingClientRect().bottom > 1.2 * innerHeight) return;
      this.#scrolled = this.rows.length;
      this.#refresh();
    }, true);
  }

  get row() {
    return this.rows[this.#cursor];
  }

  /** With no view, the queue rests. */
  open(view) {
    this.view = view;
    this.rows = [];
    this.#cursor = this.#scrolled = 0;
    this.list.replaceChildren();
    this.#refresh();
  }

  move(step) {
    this.pick(this.rows[this.#cursor + step] ?? this.row);
    if (this.#cursor > this.rows.length - 5) this.#refresh();
  }

  pick(row) {
    this.#cursor = Math.max(0, this.rows.indexOf(row));
    this.#mark();
    this.row?.enter?.();
    this.row?.element.scrollIntoView({ block: "nearest" });
  }

  /** Send a change to the current row, which leaves the list at once if it is `done`. */
  async submit(path, fields, done) {
    const { row } = this;
    this.#taken.push(row.key);
    this.#scrolled = 0;
    if (done) {
      this.rows.splice(this.#cursor, 1);
      row.element.remove();
      this.pick(this.row ?? this.rows.at(-1));
    }
    if (await change(() => post(path, fields))) return;
    this.#taken.pop();
    if (this.rows.includes(row)) return;
    this.rows.splice(this.#cursor, 0, row); // with what was typed in it
    this.#arrange();
    this.pick(row);
  }

  async #refresh() {
    const { view } = this, asked = ++this.#asked;
    if (!view) return;
    const keep = [...this.#returning, ...this.#held()];
    const found = await current(() => post("api/rows", { view, keep }));
    if (!found || asked !== this.#asked) return;
    if (this.#held().some((key) => !keep.includes(key))) return this.#refresh();
    const before = this.row, known = new Map(this.rows.map((row) => [row.key, row]));
    this.rows = found.map((data) => {
      const row = known.get(data.key) ?? Object.assign(this.makeRow(), { key: data.key });
      if (JSON.stringify(data) !== JSON.stringify(row.data)) row.show(data);
      return Object.assign(row, { data });
    });
    this.#arrange();
    const wanted = [...this.#returning.splice(0), before?.key].map((key) => this.rows.find((row) => row.key === key));
    const next = wanted.find(Boolean) ?? this.rows[Math.min(this.#cursor, this.rows.length - 1)];
    this.#cursor = Math.max(0, this.rows.indexOf(next));
    if (next === before) this.#mark();
    else this.pick(next);
    if (found.length) showEmpty();
    else if (state.work && view !== "taught" && !state.taught) showEmpty("Looking at the images…", "");
    else showEmpty(...this.whyEmpty(view));
  }

  /** Up to the row after the cursor, as people look ahead; and any with typing in it. */
  #held() {
    return this.rows.filter((row, place) => place < Math.max(this.#cursor + 2, this.#scrolled) || row.edited).map((row) => row.key);
  }

  /** Moves no element that is in place already, as that would take its focus. */
  #arrange() {
    const elements = this.rows.map((row) => row.element);
    for (const child of [...this.list.children]) if (!elements.includes(child)) child.remove();
    elements.forEach((element, place) => {
      if (this.list.children[place] !== element) this.list.insertBefore(element, this.list.children[place]);
    });
  }

  #mark() {
    for (const row of this.rows) row.element.ariaCurrent = String(row === this.row);
  }
}
