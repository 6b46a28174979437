// Photos: type the value that each whole photo shows, see where it was found, and correct that box.

import { Empty, List, button, dispatch, h, hints, isCharacter, isTyping, reveal, setText } from "../dom.js";
import { Field } from "../field.js";
import { notify } from "../notice.js";
import { Picture } from "../picture.js";
import { change } from "../save.js";
import { state, viewer } from "../server.js";
import { fromCorners } from "../shapes.js";

export class Photos {
  title = "Photos";
  wide = true;
  key = sessionStorage.getItem("photo");
  #saving = 0;
  #empty = new Empty();

  constructor() {
    this.index = new List(h("ul.index", { id: "photo-list", ariaLabel: "Photos" }), ({ key, name }) => {
      const value = h("small", { dir: "auto" });
      const element = h("li", { title: name, onclick: () => this.open({ key }) }, h("span", {}, name), value);
      return {
        element,
        show({ text, guess, lost }) {
          setText(value, lost ? "not found" : text || (text === "" ? "set aside" : guess ? `${guess}?` : ""));
          value.className = lost ? "lost" : text ? "done" : "";
        },
      };
    });
    const box = (shape) => this.#setBox(shape);
    this.picture = new Picture({ draw: box, change: (_, shape) => box(shape), remove: () => box(null) });
    this.field = new Field({
      label: "The value that the photo shows",
      multiline: true,
      where: () => ({ screen: "photos", key: this.key }),
      save: (text, was, where) => change("set_value", { photo: this.field.key, text, was }, { where }),
      entered: () => this.#move(1),
      refuseEmpty: () => notify("Type the value. If the photo shows none, press Alt+X."),
    });
    this.field.box.placeholder = "The value that it shows";
    this.verdict = h("p.note", { id: "verdict" });
    this.unbox = button("Remove my box", () => box(null));
    this.work = h(
      "div.pane",
      {},
      h(
        "div.toolbar",
        {},
        this.field.element,
        h("span.spring"),
        button("Box the value", () => {
          box(this.picture.middleBox());
          this.picture.window.focus();
        }),
        this.unbox,
        button("No value", () => this.#setAside(), { title: "Set the photo aside (Alt+X)" }),
        hints(["Enter", "teach"], ["Shift Enter", "second line"], ["↑ ↓", "photo"], ["Alt X", "no value"]),
      ),
      this.picture.element,
      this.verdict,
    );
    this.side = h("div.pane", {}, h("div.scroller", { tabIndex: -1 }, this.index.element));
    this.element = h("section.screen.indexed.photos", {}, this.side, this.work, this.#empty.element);
    this.loadIndex = viewer(
      "photo_list",
      () => this.isOpen && {},
      (photos) => {
        this.index.show(photos);
        this.side.hidden = this.work.hidden = !photos.length;
        this.#empty.show(
          !photos.length && "Drop photos here",
          "Whole photos of a display, a label or a code. Type what each shows, and the model learns where to look.",
        );
        if (photos.length && !this.index.find(this.key))
          this.open(photos.find(({ text }) => text === null) ?? photos[0]);
        this.index.mark(this.key);
      },
    );
    this.load = viewer(
      "photo",
      () => this.isOpen && this.index.find(this.key) && { key: this.key },
      (photo) => this.#show(photo),
    );
  }

  open({ key }) {
    if (!key || key === this.key) return;
    this.field.box.blur();
    sessionStorage.setItem("photo", (this.key = key));
    this.index.mark(key);
    this.picture.element.classList.add("turning");
    this.#showValue(this.index.find(key)?.data ?? { key, text: null });
    this.load();
    this.focus();
  }

  async refresh() {
    await this.loadIndex();
    this.load();
  }

  focus() {
    this.field.focus();
    if (!this.field.edited && !this.field.saved) this.field.box.select(); // Typing replaces a guess.
  }

  keydown(event) {
    const inText = event.target === this.field.box && this.field.box.value.includes("\n");
    const keys = { PageDown: () => this.#move(1), PageUp: () => this.#move(-1), "Alt+X": () => this.#setAside() };
    if (!inText) Object.assign(keys, { ArrowDown: keys.PageDown, ArrowUp: keys.PageUp });
    if (!dispatch(event, keys) && !isTyping(event.target) && isCharacter(event)) this.focus();
  }

  #move(step) {
    const { rows } = this.index;
    const next = rows[rows.indexOf(this.index.find(this.key)) + step];
    if (!next) return;
    this.open(next);
    reveal(next.element);
  }

  #setAside() {
    this.field.save("");
    this.#move(1);
  }

  #showValue({ key, text, guess, sure }) {
    const before = this.field.box.value;
    this.field.show(key, text, guess ? [[guess, !sure]] : []);
    if (!before && document.activeElement === this.field.box) this.focus();
  }

  #show(photo) {
    this.#showValue(photo);
    this.picture.open(photo.key, photo.size);
    this.picture.element.classList.remove("turning");
    if (this.#saving) return;
    const corners = photo.box ?? photo.found;
    this.#showBox(corners && fromCorners(corners), Boolean(photo.box), photo.text ?? photo.guess);
    setText(this.verdict, this.#verdict(photo));
  }

  #showBox(shape, own, name) {
    this.picture.show(
      shape ? [{ key: "value", ...shape, tone: own ? "done" : "found", name: own ? "" : name }] : [],
      "value",
    );
    this.unbox.disabled = !own;
  }

  #verdict({ text, box, found, read }) {
    if (box) return "Teaching takes the value from your box.";
    if (text === "") return "This photo is set aside. Type a value to teach it after all.";
    if (!read && state.failure) return "Drag a box around the value, so that teaching knows where it is.";
    if (!read)
      return state.model || state.work
        ? "Looking for the value…"
        : "Type the value. Teaching then looks for it, and shows here where it was found.";
    if (!found) return "No value was found here. Drag a box around it.";
    return "The value was found here. If that is wrong, move the box or drag a new one.";
  }

  async #setBox(shape) {
    const { key } = this.picture;
    this.#showBox(shape, Boolean(shape));
    this.#saving += 1;
    await change(
      "set_box",
      { photo: key, shape: shape && [shape.box, shape.angle] },
      { where: { screen: "photos", key } },
    );
    this.#saving -= 1;
    this.load();
  }
}
