// Box a photo: each box that is dragged on it becomes a glyph, and can be labelled and changed afterwards.

import { Empty, List, button, dispatch, focus, h, hints, isCharacter, isTyping } from "../dom.js";
import { Field } from "../field.js";
import { Picture } from "../picture.js";
import { change } from "../save.js";
import { viewer } from "../server.js";
import { shapeKey } from "../shapes.js";
import { choose } from "../uploads.js";
import { labelName } from "../words.js";

const pair = ({ box, angle }) => [box, angle];

export class Boxes {
  title = "Box a photo";
  wide = true;
  photo = sessionStorage.getItem("boxed");
  #boxes = [];
  #selected = null;
  #saving = 0;
  #empty = new Empty();

  constructor() {
    this.picture = new Picture({
      select: (key) => {
        this.#paint(key);
        this.focus();
      },
      draw: (shape) => {
        this.#put(null, { ...shape, label: null });
        this.focus();
      },
      change: (key, shape) => this.#put(this.#box(key), { ...this.#box(key), ...shape }),
      remove: (key) => this.#put(this.#box(key), null),
    });
    this.field = new Field({
      label: "The label of the selected box",
      plain: true,
      where: () => ({ screen: "boxes", photo: this.photo, key: this.#selected }),
      save: (label) => this.#put(this.labelled, { ...this.labelled, label: label || null }),
      entered: () => focus(this.picture.window),
    });
    this.photos = new List(
      h("select", {
        ariaLabel: "Photo",
        onchange: ({ target }) => {
          this.open({ photo: target.value });
          this.load();
        },
      }),
      ({ key, name }) => ({
        element: h("option", { value: key }, name),
        show() {},
      }),
    );
    this.tools = h(
      "fieldset.group",
      {},
      this.field.element,
      button("Remove the box", () => this.picture.remove(this.#selected)),
    );
    this.add = button("Add a box", () => this.picture.draw(this.picture.middleBox()));
    const toolbar = h(
      "div.toolbar",
      {},
      button("Choose a photo…", () => choose((uploads) => this.take(uploads)), { id: "choose" }),
      this.photos.element,
      h("span.spring"),
      this.tools,
      this.add,
      hints(
        ["Drag", "a box around a glyph, then type its label"],
        ["← → ↑ ↓", "move"],
        ["Shift", "resize"],
        ["[ ]", "turn"],
      ),
    );
    this.element = h("section.screen", {}, toolbar, this.picture.element, this.#empty.element);
    this.refresh = this.load = viewer(
      "boxed_photos",
      () => this.isOpen && { chosen: this.photo },
      (shown) => this.#show(shown),
    );
  }

  open({ photo, key }) {
    if (photo === undefined) return;
    this.photo = photo;
    this.#selected = key;
  }

  async take([upload]) {
    if (!(await change("add_photo", { upload }, { uploads: [upload] }))) return;
    this.open({ photo: null });
    this.load();
  }

  focus() {
    if (this.#box(this.#selected)) {
      this.field.focus();
      this.field.box.select();
    } else focus(this.picture.window);
  }

  keydown(event) {
    const step = (by) => () =>
      this.#paint(this.#boxes.at((this.#boxes.indexOf(this.#box(this.#selected)) + by) % this.#boxes.length)?.key);
    if (!dispatch(event, { PageDown: step(1), PageUp: step(-1) }) && !isTyping(event.target) && isCharacter(event))
      this.focus();
  }

  #box(key) {
    return this.#boxes.find((box) => box.key === key);
  }

  #show({ photos, key, size, boxes }) {
    if (this.#saving && key === this.picture.key) return;
    this.photos.show(photos);
    this.photos.element.value = this.photo = key;
    if (key) {
      sessionStorage.setItem("boxed", key);
      this.picture.open(key, size);
    }
    this.photos.element.hidden = this.picture.element.hidden = this.tools.hidden = this.add.hidden = !key;
    this.#empty.show(
      !key && "Choose or drop a photo",
      "Then drag a box around each glyph on it. Each is cut out as you let go, and waits for its label.",
    );
    this.#boxes = boxes.map((box) => ({ ...box, key: shapeKey(box) }));
    this.#paint(this.#selected);
  }

  #paint(key) {
    if (key !== this.#selected) this.field.box.blur(); // A label that was typed belongs to the box before.
    const box = (this.labelled = this.#box((this.#selected = key)));
    this.picture.show(
      this.#boxes.map((each) => ({ ...each, name: labelName(each.label ?? ""), tone: each.label ? "done" : "" })),
      key,
    );
    this.tools.disabled = !box;
    this.field.show(`${this.photo} ${key}`, box?.label ?? "");
    this.field.box.placeholder = box ? "Its label" : "Select a box";
  }

  /** Show a box in the place of another, either of which may be none, and save that. */
  async #put(old, now) {
    const { photo } = this;
    const box = now && { ...now, key: shapeKey(now) };
    const where = { screen: "boxes", photo, key: old?.key };
    this.#boxes = old
      ? this.#boxes.flatMap((each) => (each.key === old.key ? (box ?? []) : each))
      : [...this.#boxes, box];
    this.#saving += 1;
    const was = old && pair(old);
    const saving = box
      ? change("put_box", { photo, was, shape: pair(box), label: box.label ?? "" }, { where })
      : change("remove_box", { photo, was }, { where });
    this.#paint(old && old.key === box?.key ? this.#selected : box?.key);
    const saved = await saving;
    this.#saving -= 1;
    this.load();
    return saved;
  }
}
