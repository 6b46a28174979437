// Regions: the named boxes of a fixed camera or a form, on a reference photo.

import { Empty, List, button, focus, h, hints, reveal, setText } from "../dom.js";
import { Field } from "../field.js";
import { notify } from "../notice.js";
import { Picture } from "../picture.js";
import { change } from "../save.js";
import { state, viewer } from "../server.js";
import { choose } from "../uploads.js";

const REFUSALS = { unknown: "not sure", ambiguous: "two labels fit", mismatch: "does not fit the pattern" };

function reading({ guess, status, row } = {}) {
  if (!status) return state.model ? "" : "Teach a model to see how it reads";
  if (status === "blank") return "Blank";
  const notes = [REFUSALS[status], row && "a row of glyphs: read it with --layout line"].filter(Boolean);
  return `${guess ? `Reads “${guess}”` : "Not read"}${notes.length ? ` (${notes.join("; ")})` : ""}`;
}

export class Regions {
  title = "Regions";
  wide = true;
  #regions = []; // each with a `key` that outlasts its name, so that its row keeps the focus
  #keys = 0;
  #selected = null;
  #saving = 0;
  #readings = {};
  #empty = new Empty();

  constructor() {
    this.picture = new Picture({
      select: (key) => {
        this.#paint(key);
        reveal(this.list.find(key).element);
      },
      draw: (shape) => this.#add(shape),
      change: (key, shape) => {
        this.#put(key, shape);
        this.#paint(key);
      },
      remove: (key) => this.#remove(key),
    });
    this.list = new List(h("ul.regions"), (data) => this.#row(data));
    this.failure = h("p.warning");
    this.add = button("Add a region", () => this.#add(this.picture.middleBox()));
    const toolbar = h(
      "div.toolbar",
      {},
      button("Choose a reference photo…", () => choose((uploads) => this.take(uploads)), { id: "choose" }),
      this.add,
      hints(["Drag", "a box around each field"], ["← → ↑ ↓", "move"], ["Shift", "resize"], ["[ ]", "turn"]),
    );
    this.halves = h(
      "div.halves.narrow-list",
      {},
      this.picture.element,
      h("div.scroller", { tabIndex: -1 }, this.failure, this.list.element),
    );
    this.element = h("section.screen", {}, toolbar, this.halves, this.#empty.element);
    this.load = viewer(
      "regions",
      () => this.isOpen && {},
      (saved) => this.#show(saved),
    );
    this.read = viewer(
      "readings",
      () => this.isOpen && {},
      ({ readings = {}, failure = "" }) => {
        this.#readings = readings;
        setText(this.failure, failure && `They cannot be read: ${failure}`);
        this.#paint(this.#selected);
      },
    );
  }

  async refresh() {
    await this.load();
    this.read();
  }

  take([upload]) {
    change("set_reference", { upload }, { uploads: [upload] });
  }

  focus() {
    focus(this.picture.window);
  }

  #region(key) {
    return this.#regions.find((region) => region.key === key);
  }

  #show({ key, size, regions }) {
    if (this.#saving) return;
    this.photo = key;
    if (key) this.picture.open(key, size);
    this.picture.element.hidden = this.add.hidden = !key;
    this.halves.hidden = !key && !regions.length;
    this.#empty.show(
      this.halves.hidden && "Choose or drop a reference photo",
      "Then drag a box around each field. They are saved as regions.json, for glyphlearn read --regions.",
    );
    this.#regions = regions.map((region) => ({
      ...region,
      key: this.#regions.find(({ name }) => name === region.name)?.key ?? `${this.#keys++}`,
    }));
    this.#paint(this.#selected);
  }

  #paint(key) {
    this.#selected = key;
    const readingOf = ({ name }) => reading(Object.hasOwn(this.#readings, name) ? this.#readings[name] : undefined);
    this.list.show(this.#regions.map((region) => ({ ...region, reading: readingOf(region) })));
    this.list.mark(key);
    this.picture.show(this.#regions, key);
  }

  #row({ key }) {
    const field = (name, label) => {
      const made = new Field({
        label,
        plain: true,
        where: () => ({ screen: "regions" }),
        save: (text) => this.#put(key, { [name]: text }),
        entered: () => this.focus(),
      });
      Object.assign(made.box, { placeholder: label, name, onfocus: () => this.#paint(key) });
      return made;
    };
    const name = field("name", "Name");
    const pattern = field("pattern", "Pattern, such as \\d{5}");
    const place = h("span.note");
    const read = h("p.reading");
    const remove = button("Remove", () => this.#remove(key), { className: "quiet" });
    return {
      name,
      element: h("li", {}, name.element, pattern.element, read, h("div.group", {}, place, h("span.spring"), remove)),
      show(region) {
        name.show(`region ${key} name`, region.name);
        pattern.show(`region ${key} pattern`, region.pattern ?? "");
        setText(place, `${region.box.join(", ")}${region.angle ? `, turned ${region.angle}°` : ""}`);
        setText(read, region.reading);
      },
    };
  }

  #add(shape) {
    let number = 1;
    while (this.#regions.some(({ name }) => name === `field ${number}`)) number += 1;
    const key = `${this.#keys++}`;
    const fields = { name: `field ${number}`, ...shape };
    this.#regions.push({ key, ...fields });
    this.#save("put_region", { photo: this.photo, fields });
    this.#paint(key);
    const { name, element } = this.list.find(key);
    name.focus();
    name.box.select();
    reveal(element);
  }

  /** A region goes by its name, so a name that the server refuses is taken back at once. */
  async #put(key, fields) {
    const region = this.#region(key);
    const before = { ...region };
    if (this.#regions.some((other) => other !== region && other.name === fields.name)) {
      notify(`Not saved: another region is named “${fields.name}”`, { bad: true });
      return false;
    }
    Object.assign(region, fields);
    const saving = this.#save("put_region", { photo: this.photo, was: before.name, fields });
    this.#paint(this.#selected);
    if (await saving) return true;
    Object.assign(region, before);
    this.#paint(this.#selected);
    return false;
  }

  #remove(key) {
    this.#save("remove_region", { was: this.#region(key).name });
    this.#regions = this.#regions.filter((region) => region.key !== key);
    this.#paint(null);
  }

  async #save(action, fields) {
    this.#saving += 1;
    const saved = await change(action, fields);
    this.#saving -= 1;
    this.refresh();
    return saved;
  }
}
