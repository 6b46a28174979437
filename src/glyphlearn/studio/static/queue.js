// A list of rows with a cursor. The server reorders it as it learns, but never the rows that are in hand,
// and only the keyboard scrolls it.

import { Empty, List, h, reveal } from "./dom.js";
import { state, viewer } from "./server.js";

const AHEAD = 2; // rows from the cursor on that stay in place, as people look ahead

export class Queue {
  #key = null;
  #leaving = new Set(); // the rows whose change is on its way
  #returning = null;
  #pointing = false; // whether the pointer is in use, so that every row that it can reach must stay
  #empty = new Empty();

  /**
   * `order()` is the list to ask for, or nothing while the screen is closed. `make(data)` gives a row as for
   * `List`, which may have `enter()` and `edited`. `whyEmpty()` gives a title and advice.
   */
  constructor({ order, make, whyEmpty }) {
    this.list = new List(h("ol.rows"), make);
    this.element = h("div.scroller", { tabIndex: -1 }, this.list.element, this.#empty.element);
    this.refresh = viewer(
      "rows",
      () => order() && { order: order(), keep: this.#held() },
      (rows) => {
        this.#show(rows);
        this.#empty.show(...(rows.length ? [] : whyEmpty()));
      },
    );
    this.element.onpointermove = this.element.onwheel = () => (this.#pointing = true);
    this.element.onscroll = () => {
      const { scrollTop, scrollHeight, clientHeight } = this.element;
      if (scrollHeight - scrollTop < 2 * clientHeight) this.refresh();
    };
  }

  get row() {
    return this.list.find(this.#key);
  }

  get #cursor() {
    return Math.max(0, this.list.rows.indexOf(this.row));
  }

  clear() {
    this.list.show([]);
    this.#empty.show();
    this.#key = this.#returning = null;
  }

  /** Bring a row back to the cursor, after an undo. */
  recall(key) {
    this.#returning = key;
  }

  /** Make a row the current one. A click does not scroll, or the next would land on another row. */
  pick(row, scroll = false) {
    this.#key = row?.key;
    this.list.mark(this.#key);
    row?.enter?.();
    if (!scroll) return;
    this.#pointing = false;
    reveal(row?.element);
  }

  move(step) {
    this.pick(this.list.rows[this.#cursor + step] ?? this.row, true);
    if (this.#cursor > this.list.rows.length - 8) this.refresh();
  }

  /** Take a row out while its change is `saving`. If that fails, the row comes back. */
  async takeOut(row, saving) {
    const { rows } = this.list;
    const place = rows.indexOf(row);
    this.#leaving.add(row.key);
    if (row === this.row) this.pick(rows[place + 1] ?? rows[place - 1]);
    this.list.show(this.list.rows.filter((other) => other !== row).map((other) => other.data));
    if (!this.#pointing) reveal(this.row?.element);
    const saved = await saving;
    this.#leaving.delete(row.key);
    if (!saved) this.recall(row.key);
    this.refresh();
  }

  usedKeyboard() {
    this.#pointing = false;
  }

  #show(data) {
    const before = this.row;
    const cursor = this.#cursor;
    const returning = this.#returning;
    this.list.show(data.filter(({ key }) => !this.#leaving.has(key)));
    this.#returning = null;
    const next = this.list.find(returning) ?? this.row ?? this.list.rows[Math.min(cursor, this.list.rows.length - 1)];
    if (next !== before || returning) this.pick(next, Boolean(returning));
    else this.list.mark(this.#key);
  }

  /** While the model is busy, the rows in view stay, so that they are put in order once and not at each step. */
  #held() {
    const { rows } = this.list;
    const end = this.element.scrollTop + this.element.clientHeight;
    const reached =
      this.#pointing || this.element.scrollTop || state.work
        ? rows.findLastIndex((row) => row.element.offsetTop < end) + 1
        : 0;
    const count = Math.max(this.#cursor + AHEAD, reached);
    const keys = rows.filter((row, place) => place < count || row.edited).map((row) => row.key);
    if (this.#returning && !keys.includes(this.#returning)) keys.splice(this.#cursor, 0, this.#returning);
    return keys;
  }
}
