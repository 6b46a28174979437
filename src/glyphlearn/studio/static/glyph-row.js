// One glyph or a group of them, with the guess and the nearest taught example.

import { address } from "./api.js";
import { make, percent } from "./dom.js";

const SURE = 0.9;

const picture = (name) => make("img", { src: address("api/picture", { name }), alt: name, title: name, draggable: false });

export class GlyphRow {
  element = make("li", { className: "glyph-row" });
  guessedAt = -Infinity;
  #members = make("div", { className: "members" });
  #names = [];
  #marked = new Set();
  #pointed = -1;

  /** Marks leave images out of a waiting group, and choose among `taught` ones. */
  constructor(taught, pick) {
    this.taught = taught;
    this.element.onclick = ({ target }) => {
      pick(this);
      if (target.parentNode !== this.#members) return;
      this.#pointed = [...this.#members.children].indexOf(target);
      this.toggle();
    };
  }

  /** The images that a label would go to. */
  get chosen() {
    if (this.#names.length === 1) return this.#names;
    if (this.taught && !this.#marked.size) return this.#names.filter((_, place) => place === this.#pointed);
    return this.#names.filter((name) => this.#marked.has(name) === this.taught);
  }

  show(data) {
    if (this.data && data.guess !== this.data.guess) this.guessedAt = performance.now();
    if (String(data.images) !== String(this.#names)) this.#list(data.images);
    const { guess, nearest } = data;
    this.element.replaceChildren(
      this.#members,
      make("div", { className: "guess" }, guess && make("b", { dir: "auto" }, guess), this.#remark(data)),
    );
    if (nearest) {
      const caption = make("p", { className: "note", title: `The nearest taught example, a ${nearest.label}` }, "nearest");
      this.element.append(make("div", { className: "nearest" }, picture(nearest.name), caption));
    }
  }

  /** Stop showing images that have been dealt with. */
  drop(names) {
    this.#list(this.#names.filter((name) => !names.includes(name)));
    this.data = { ...this.data, images: this.#names };
  }

  point(step) {
    this.#pointed = (Math.max(this.#pointed + step, -1) + this.#names.length) % this.#names.length;
    this.#paint();
  }

  toggle() {
    const name = this.#names[(this.#pointed = Math.max(this.#pointed, 0))];
    if (this.#names.length > 1 && !this.#marked.delete(name)) this.#marked.add(name);
    this.#paint();
  }

  #remark({ guess, confidence, suspected }) {
    if (suspected) return make("span", { className: "note bad" }, `looks like ${suspected}`);
    if (this.taught) return null;
    const words = !guess ? "no guess yet" : confidence === null ? "by likeness" : `${percent(confidence)} sure`;
    return make("span", { className: confidence >= SURE ? "note sure" : "note" }, words);
  }

  #list(names) {
    this.#names = names;
    this.#marked.clear();
    this.#pointed = -1;
    this.#members.replaceChildren(...names.map(picture));
  }

  #paint() {
    [...this.#members.children].forEach((image, place) => {
      image.classList.toggle(this.taught ? "chosen" : "left-out", this.#marked.has(this.#names[place]));
      image.classList.toggle("pointed", place === this.#pointed);
    });
  }
}
