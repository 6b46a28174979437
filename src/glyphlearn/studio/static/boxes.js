// A photo on which boxes are dragged. A box is left, top, right and bottom, in the photo's pixels.

import { address } from "./api.js";
import { make } from "./dom.js";

const SMALLEST = 4; // screen pixels. Less is a click.

export class Boxes {
  #image = make("img", { alt: "The photo", draggable: false, onload: () => this.#paint() });
  #boxes = [];
  #start = null;

  constructor(element, onBox) {
    this.element = element;
    element.append(this.#image);
    element.onpointerdown = (event) => {
      event.preventDefault();
      element.setPointerCapture(event.pointerId);
      this.#start = event;
    };
    element.onpointermove = (event) => this.#start && this.#paint({ box: this.#boxTo(event) });
    element.onpointerup = (event) => {
      const start = this.#start;
      if (start && Math.min(Math.abs(event.x - start.x), Math.abs(event.y - start.y)) >= SMALLEST) onBox(this.#boxTo(event));
    };
    element.onlostpointercapture = () => ((this.#start = null), this.#paint());
  }

  get size() {
    return [this.#image.naturalWidth, this.#image.naturalHeight];
  }

  /** Each of `boxes` has a `box` and perhaps a `name`. */
  show(photo, boxes) {
    this.element.hidden = !photo;
    if (photo && photo !== this.photo) this.#image.src = address("api/photo", { name: photo });
    this.photo = photo;
    this.#boxes = boxes;
    this.#paint();
  }

  #boxTo(end) {
    const { x, y, width, height } = this.#image.getBoundingClientRect(), [wide, high] = this.size;
    const span = (shares, size) => shares.map((share) => Math.round(size * Math.min(Math.max(share, 0), 1))).sort((a, b) => a - b);
    const [left, right] = span([this.#start, end].map((point) => (point.x - x) / width), wide);
    const [top, bottom] = span([this.#start, end].map((point) => (point.y - y) / height), high);
    return [left, top, right, bottom];
  }

  #paint(...dragged) {
    const [wide, high] = this.size;
    for (const old of this.element.querySelectorAll("div")) old.remove();
    for (const { box: [left, top, right, bottom], name } of [...this.#boxes, ...dragged]) {
      const frame = this.element.appendChild(make("div", {}, make("span", {}, name)));
      frame.style.inset = [top / high, 1 - right / wide, 1 - bottom / high, left / wide].map((share) => `${100 * share}%`).join(" ");
    }
  }
}
