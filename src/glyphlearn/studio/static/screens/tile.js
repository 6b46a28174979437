// A glyph's picture, with a caption.

import { h, setText } from "../dom.js";
import { pictureOf } from "../server.js";

export class Tile {
  #caption = h("span.caption", { dir: "auto" });

  constructor({ key, name }) {
    this.element = h(
      "li.tile",
      { title: name },
      h("img", { src: pictureOf("glyph", key), alt: name, loading: "lazy" }),
      this.#caption,
    );
  }

  /** A file of several pages teaches them all, which matters more than any caption. */
  show({ caption = "", pages }) {
    setText(this.#caption, pages > 1 ? `${pages} pages` : caption);
  }
}
