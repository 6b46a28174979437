// A glyph's picture, with a caption.

import { h, setText } from "../dom.js";
import { pictureOf } from "../server.js";

// A browser's own lazy loading looks several screens ahead, where rows come and go as the model learns.
const inView = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter(({ isIntersecting }) => isIntersecting)) {
      target.src = target.dataset.src;
      inView.unobserve(target);
    }
  },
  { scrollMargin: "100px" },
);

export class Tile {
  #caption = h("span.caption", { dir: "auto" });

  constructor({ key, name }) {
    const image = h("img", { alt: name });
    image.dataset.src = pictureOf("glyph", key);
    inView.observe(image);
    this.element = h("li.tile", { title: name }, image, this.#caption);
  }

  /** A file of several pages teaches them all, which matters more than any caption. */
  show({ caption = "", pages }) {
    setText(this.#caption, pages > 1 ? `${pages} pages` : caption);
  }
}
