// Pages: a page's picture beside its lines.

import { Empty, List, button, dispatch, h, hints, isCharacter, isTyping, reveal, setText } from "../dom.js";
import { Field, setDraft } from "../field.js";
import { notify } from "../notice.js";
import { Palette } from "../palette.js";
import { Picture } from "../picture.js";
import { change } from "../save.js";
import { state, viewer } from "../server.js";
import { exportMenu } from "./export.js";
import { LineField } from "./line-field.js";
import { PageIndex } from "./page-index.js";

const FIRST = Symbol("the first line that waits");
const LAST = Symbol("the last line");
const NEW = Symbol("the line that was added");

export class Pages {
  title = "Pages";
  wide = true;
  page = sessionStorage.getItem("page");
  #pages = [];
  #shown = null; // the page whose lines are on the screen
  #key = null; // of the selected line
  #wanted = FIRST; // the line to select when the page next comes: a key, a place, or one of these
  #editing = false; // whether a change to the layout is on its way
  #empty = new Empty();

  constructor() {
    this.index = new PageIndex({ go: (page, line) => this.#turnTo(page, line ?? FIRST), leave: () => this.focus() });
    this.picture = new Picture({
      page: true,
      select: (key) => this.#select(this.lines.find(key), { list: true }),
      draw: ({ box }) => {
        this.#arm(false);
        this.#edit("add_line", { page: this.page, box }, NEW);
      },
      change: (line, { box }) => this.#edit("move_line", { line, box }),
      remove: () => this.#editLine("remove_line"),
    });
    this.lines = new List(h("ol.page-lines"), (data) => this.#row(data));
    this.whole = new Field({
      label: "The page's text",
      multiline: true,
      where: () => ({ screen: "pages", page: this.page }),
      save: (text, was, where) => change("transcribe_page", { page: this.whole.key, text, was }, { where }),
      refuseEmpty: () => notify("Type the page's text, or press Escape to have it back."),
    });
    this.wholePart = h(
      "div.whole-text",
      { hidden: true },
      h("p.note", {}, "This page is taught from its .gt.txt. Enter saves, and Shift+Enter starts a line."),
      this.whole.element,
    );
    this.palette = new Palette(() => (this.wholePart.hidden ? this.row?.text.field : this.whole));
    const tool = (text, keys, act) => {
      const element = button(text, act, { title: keys, onmousedown: (event) => event.preventDefault() }); // The caret stays.
      this.keys[keys] = act;
      return element;
    };
    this.keys = {
      ArrowDown: () => this.#move(1),
      ArrowUp: () => this.#move(-1),
      PageDown: () => this.#turn(1),
      PageUp: () => this.#turn(-1),
      "Alt+X": () => this.row?.text.toggle(),
      "Alt+ArrowUp": () => this.#editLine("reorder_line", { step: -1 }),
      "Alt+ArrowDown": () => this.#editLine("reorder_line", { step: 1 }),
      "Ctrl+F": () => this.index.focus(),
      ...this.palette.keys,
    };
    this.addButton = tool("Add a line", "Alt+N", (event) =>
      event.detail ? this.#arm(!this.picture.drawing) : this.picture.draw(this.picture.middleBox()),
    );
    this.tools = h(
      "fieldset.group",
      {},
      this.addButton,
      tool("Split", "Alt+S", () => this.#split()),
      tool("Join", "Alt+J", () => this.#editLine("join_lines")),
      tool("Remove", "Alt+R", () => this.#editLine("remove_line")),
    );
    this.heading = h("h2");
    this.work = h(
      "div.pane",
      {},
      h(
        "div.toolbar",
        {},
        this.heading,
        h("span.spring"),
        this.tools,
        exportMenu(() => this.page),
        hints(
          ["Enter", "teach"],
          ["↑ ↓", "line"],
          ["PgUp PgDn", "page"],
          ["Alt X", "not text"],
          ["Alt S", "split at the caret"],
          ["Alt J", "join with the next"],
          ["Alt K", "characters"],
        ),
      ),
      h(
        "div.halves",
        {},
        this.picture.element,
        (this.scroller = h("div.scroller", { tabIndex: -1 }, this.lines.element, this.wholePart)),
      ),
      this.palette.element,
    );
    this.element = h("section.screen.indexed", {}, this.index.element, this.work, this.#empty.element);
    this.loadIndex = viewer(
      "page_list",
      () => this.isOpen && {},
      (pages) => this.#showIndex(pages),
    );
    this.loadPage = viewer(
      "page",
      () => this.isOpen && this.#pages.some(({ key }) => key === this.page) && { key: this.page },
      (page) => this.#show(page),
    );
  }

  get row() {
    return this.lines.find(this.#key);
  }

  open({ page, key, place }) {
    if (page) this.#turnTo(page, place ?? key ?? FIRST);
  }

  async refresh() {
    this.palette.refresh();
    this.index.searchAgain();
    await this.loadIndex();
    this.loadPage();
  }

  focus() {
    if (this.wholePart.hidden) this.row?.text.field.focus();
    else this.whole.focus();
  }

  keydown(event) {
    const { target } = event;
    if (target.matches("input") || (target === this.whole.box && event.key.startsWith("Arrow"))) return;
    if (!dispatch(event, this.keys) && !isTyping(target) && isCharacter(event)) this.focus();
  }

  #showIndex(pages) {
    this.#pages = pages;
    this.index.pages.show(pages);
    this.index.element.hidden = this.work.hidden = !pages.length;
    if (pages.length) this.#empty.show();
    else if (state.work) this.#empty.show("Looking at the files…", "");
    else
      this.#empty.show(
        "Drop pages here",
        "Scans, a PDF or images of single lines, with any .gt.txt, ALTO or PAGE files that you have.",
      );
    if (pages.length && !pages.some(({ key }) => key === this.page))
      this.#turnTo((pages.find(({ done, lines, failed }) => done !== lines && !failed) ?? pages[0]).key);
    this.index.pages.mark(this.page);
  }

  #turn(step, wanted) {
    const next = this.#pages[this.#pages.findIndex(({ key }) => key === this.page) + step];
    if (!next) return notify(`That was the ${step > 0 ? "last" : "first"} page.`);
    this.#turnTo(next.key, wanted);
    reveal(this.index.pages.find(next.key).element);
  }

  /** The old page's lines go at once, so that nothing is typed into them by mistake. */
  #turnTo(page, wanted = FIRST) {
    if (page !== this.#shown?.key) {
      if (document.activeElement.closest(".field")) document.activeElement.blur(); // which saves a correction
      this.lines.show([]);
      this.wholePart.hidden = true;
      this.picture.element.classList.add("turning");
      this.#shown = null;
    }
    this.page = page;
    this.#wanted = wanted;
    sessionStorage.setItem("page", page);
    this.index.pages.mark(page);
    this.loadPage();
  }

  #show(page) {
    const before = this.lines.rows.map(({ key }) => key);
    const place = before.indexOf(this.#key);
    const typed = page.text !== null;
    const wanted = this.#editing ? null : this.#wanted;
    this.#shown = page;
    setText(this.heading, this.#pages.find(({ key }) => key === page.key)?.title ?? "");
    this.picture.open(page.key, page.size);
    this.picture.element.classList.remove("turning");
    this.tools.disabled = page.single || typed;
    this.wholePart.hidden = !typed;
    if (typed) this.whole.show(page.key, page.text);
    this.lines.show(typed ? [] : page.lines);
    const { rows } = this.lines;
    const at = (index) => rows[Math.min(Math.max(index, 0), rows.length - 1)];
    const chosen =
      {
        [FIRST]: () => rows.find(({ data }) => data.text === null) ?? at(0),
        [LAST]: () => rows.at(-1),
        [NEW]: () => rows.find(({ key }) => !this.known.includes(key)),
      }[wanted]?.() ??
      (typeof wanted === "number" ? at(wanted) : this.lines.find(wanted)) ??
      this.row ??
      at(place);
    if (!this.#editing) this.#wanted = null;
    if (wanted !== null || chosen !== this.row)
      this.#select(chosen, { list: true, picture: true, keep: document.activeElement.matches("input, select") });
    else this.#paint();
  }

  #row({ key }) {
    const where = () => ({ screen: "pages", page: this.page, key });
    const text = new LineField({ key, where, entered: () => this.#move(1) });
    const row = { text, element: h("li", {}, text.element, text.aside), show: (data) => text.show(data) };
    text.field.box.onfocus = () => this.row !== row && this.#select(row, { picture: true });
    return row;
  }

  /** Select a line. Only the side that was not clicked is scrolled to it. */
  #select(row, { list, picture, keep }) {
    this.#key = row?.key;
    this.#paint();
    if (!keep) this.focus();
    if (list) reveal(row?.element);
    if (picture) this.picture.reveal();
  }

  #paint() {
    const { lines, text, single } = this.#shown;
    const tone = (line) => (text !== null || line.text ? "done" : line.text === "" ? "aside" : "");
    this.lines.mark(this.#key);
    this.picture.show(
      lines.map((line) => ({ key: line.key, outline: line.outline, tone: tone(line), fixed: single })),
      this.#key,
    );
  }

  #move(step) {
    const { rows } = this.lines;
    const next = rows[rows.indexOf(this.row) + step];
    if (next) this.#select(next, { list: true, picture: true });
    else if (this.#shown) this.#turn(step, step > 0 ? 0 : LAST);
  }

  #arm(drawing) {
    if (drawing) notify("Drag a box around the line on the picture.");
    this.picture.drawing = drawing;
    this.addButton.ariaPressed = String(drawing);
    this.#paint();
  }

  #split() {
    const { value, selectionStart } = this.row?.text.field.box ?? {};
    this.#editLine("split_line", { before: value?.slice(0, selectionStart), after: value?.slice(selectionStart) });
  }

  #editLine(action, fields) {
    if (this.row) this.#edit(action, { line: this.#key, ...fields });
    else notify("Select a line first.");
  }

  /** Change the layout. What was typed into the line and not saved goes to the lines that take its place. */
  async #edit(action, fields, wanted) {
    if (this.#editing) return notify("The last change to the lines is still on its way.");
    const { page, row } = this;
    const place = this.lines.rows.indexOf(row);
    const { field } = row?.text ?? {};
    const kept = { split_line: [fields.before, fields.after], move_line: [field?.box.value] }[action] ?? [];
    const typed = field?.edited && fields.line === row.key && action !== "reorder_line" && field.box.value;
    if (typed && action === "join_lines")
      return notify("Save this line's text with Enter first, or give it up with Escape.");
    if (typed) field.forget();
    this.known = this.lines.rows.map(({ key }) => key);
    this.#editing = true;
    const where = { screen: "pages", page, place, ...(typed && { field: row.key, text: typed }) };
    const saved = await change(action, fields, { where });
    this.#editing = false;
    if (page === this.page && saved) this.#wanted = wanted ?? (action === "reorder_line" ? row.key : place);
    await this.loadPage();
    const heirs = !typed
      ? []
      : !saved
        ? [[row, typed]]
        : kept.map((text, step) => [page === this.page && this.lines.rows[place + step], text.trim()]);
    for (const [heir, text] of heirs.filter(([heir, text]) => heir && heir.data.text !== text)) {
      setDraft(heir.key, { text, where: { screen: "pages", page, key: heir.key } });
      heir.text.field.paint();
    }
  }
}
