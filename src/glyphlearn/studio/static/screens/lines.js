// Lines: the lines of all pages in one list, to transcribe where that teaches most, or to check.

import { button, dispatch, h, hints, isCharacter, isTyping } from "../dom.js";
import { Palette } from "../palette.js";
import { Queue } from "../queue.js";
import { emit, pictureOf, state } from "../server.js";
import { LineField } from "./line-field.js";

const ORDERS = { useful: "Most useful", order: "Page order", taught: "Taught", aside: "Set aside" };
const NOTHING = {
  taught: ["Nothing is taught yet", "Correct a line's guess and press Enter, and it appears here."],
  aside: ["No line is set aside", "Lines that are not text appear here, and can be put back."],
};

export class Lines {
  title = "Lines";
  order = "useful";

  constructor() {
    this.queue = new Queue({
      order: () => this.isOpen && this.order,
      make: (data) => this.#row(data),
      whyEmpty: () => {
        if (state.work && !state.taught) return ["Looking for lines…", ""];
        if (this.order in NOTHING) return NOTHING[this.order];
        if (state.taught)
          return [
            "Every line has a text",
            "The model is in the folder, as model.glyph. Drop more pages here to go on.",
          ];
        return [
          "Drop pages or lines here",
          "Scans, a PDF or images of single lines, with any .gt.txt, ALTO or PAGE files that you have.",
        ];
      },
    });
    this.tabs = Object.entries(ORDERS).map(([order, title]) =>
      button(
        title,
        () => {
          this.open({ order });
          this.refresh();
        },
        { value: order },
      ),
    );
    this.palette = new Palette(() => this.queue.row?.text.field);
    const toolbar = h(
      "div.toolbar",
      {},
      h("div.tabs", {}, this.tabs),
      h("span.spring"),
      hints(["Enter", "teach"], ["↑ ↓", "pass over"], ["Alt X", "not text"], ["Alt K", "characters"]),
    );
    this.element = h("section.screen", {}, toolbar, this.queue.element, this.palette.element);
  }

  open({ order = this.order, key }) {
    if (order !== this.order) this.queue.clear();
    this.order = order;
    for (const tab of this.tabs) tab.ariaPressed = String(tab.value === order);
    if (key) this.queue.recall(key);
  }

  close() {
    this.queue.clear();
  }

  refresh() {
    this.palette.refresh();
    this.queue.refresh();
  }

  focus() {
    this.queue.row?.text.field.focus();
  }

  keydown(event) {
    const { queue } = this;
    if (event.target.matches("input")) return;
    const keys = {
      ArrowDown: () => queue.move(1),
      ArrowUp: () => queue.move(-1),
      "Alt+X": () => queue.row?.text.toggle(),
    };
    if (!dispatch(event, { ...keys, ...this.palette.keys }) && !isTyping(event.target) && isCharacter(event))
      this.focus();
  }

  #row({ key, page, title }) {
    const { queue, order } = this;
    const stays = (text) => order === "taught" && text;
    const text = new LineField({
      key,
      where: () => ({ screen: "lines", order, key }),
      sent: (saving, typed) => stays(typed) || queue.takeOut(row, saving),
      entered: () => (queue.row === row ? queue.move(1) : queue.pick(queue.row, true)),
    });
    const place = button(title, () => emit("go", { screen: "pages", page, key }), {
      className: "quiet place",
      tabIndex: -1,
      title: "Show it on its page",
    });
    const picture = h("img", {
      src: pictureOf("line", key),
      alt: "The line",
      loading: "lazy",
      onclick: () => text.field.focus(),
    });
    const row = {
      text,
      element: h("li.line", {}, h("div.group", {}, place, h("span.spring"), text.aside), picture, text.element),
      show: (data) => text.show(data),
      // The palette's own box, and the header's menu, keep the focus while rows come and go.
      enter: () => document.activeElement.matches("input, select") || text.field.focus(),
      get edited() {
        return text.field.edited;
      },
    };
    text.field.box.onfocus = () => queue.row !== row && queue.pick(row);
    return row;
  }
}
