// A picture that can be zoomed, with shapes on it to select, draw, move, resize and turn.

import { button, dispatch, focus, h, repeating, setText, svg } from "./dom.js";
import { pictureOf } from "./server.js";
import * as shapes from "./shapes.js";

const STEP = 1.3;
const MOST_ZOOM = 40;
const DRAG = 4; // pixels on the screen, under which a press is a click
const HANDLE = 5,
  STALK = 22,
  MARGIN = 14,
  SCROLLBAR = 18; // pixels on the screen
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Picture {
  key = null;
  size = [1, 1];
  drawing; // whether a drag on the background draws a box. Otherwise it pans.
  #items = [];
  #selected = null;
  #changing = null; // the shape under the pointer or the keys, until they let go
  #zoom = 1; // from the size that fits
  #image = h("img", { alt: "", draggable: false });
  #layer = svg("svg", { preserveAspectRatio: "none" });
  #sheet = h("div.sheet", {}, this.#image, this.#layer);
  #percent = button("Fit", () => this.zoom(1 / this.#zoom), { title: "Fit the picture" });

  /**
   * Calls `select(key)`, `draw(shape)`, `change(key, shape)` and `remove(key)`. On a `page`, shapes are
   * lines: they are only resized, and the picture is fitted by its width.
   */
  constructor({ select, draw, change, remove, page = false }) {
    Object.assign(this, { select, draw, change, remove, page, drawing: !page });
    const help = "The picture. Arrows move the selected box, Shift and arrows resize it, and brackets turn it";
    this.window = h("div.window", { tabIndex: 0, ariaLabel: help }, this.#sheet);
    const zoom = (text, title, factor) => repeating(button(text, () => this.zoom(factor), { title, ariaLabel: title }));
    const zooms = h("div.zoom.group", {}, zoom("−", "Zoom out", 1 / STEP), this.#percent, zoom("+", "Zoom in", STEP));
    this.element = h(page ? "div.picture.of-page" : "div.picture", {}, this.window, zooms);
    new ResizeObserver(() => this.#fit()).observe(this.element);
    this.#layer.onpointerdown = (event) => event.button === 0 && this.#press(event);
    this.window.onkeydown = (event) => this.#key(event);
    this.window.onkeyup = this.window.onblur = () => this.#changing?.keyed && this.#letGo();
    this.window.addEventListener(
      "wheel",
      (event) => {
        if (!event.ctrlKey && !event.metaKey) return;
        event.preventDefault();
        this.zoom(STEP ** -Math.max(-1, Math.min(event.deltaY / 60, 1)), event);
      },
      { passive: false },
    );
  }

  /** Show another picture. Until it has loaded, neither the old one nor any box is there to be mistaken. */
  open(key, size) {
    if (key === this.key) return;
    Object.assign(this, { key, size });
    this.#sheet.classList.add("loading");
    this.#image.onload = () => this.#sheet.classList.remove("loading");
    this.#image.src = pictureOf("page", key);
    this.#layer.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
    this.#changing = null;
    this.#fit();
    this.window.scrollTo(0, 0);
  }

  /** An item has a `key`, a `box` and `angle` or an `outline`, and perhaps a `name` and a `tone`. */
  show(items, selected) {
    [this.#items, this.#selected] = [items, selected];
    this.#paint();
  }

  /** Scroll the selected shape into view. */
  reveal() {
    this.#layer.querySelector(".selected")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /** Return a box in the middle of what is in view, for those who draw with the keyboard. */
  middleBox() {
    const { left, top, width, height } = this.window.getBoundingClientRect();
    const at = (x, y) => this.#point({ clientX: left + x * width, clientY: top + y * height });
    return shapes.within(shapes.between(at(0.4, 0.46), at(0.6, 0.54)), this.size);
  }

  /** Zoom about the pointer, or else about the middle. */
  zoom(factor, pointer) {
    const { left, top, width, height } = this.window.getBoundingClientRect();
    const at = pointer ?? { clientX: left + width / 2, clientY: top + height / 2 };
    const point = this.#point(at);
    this.#zoom = Math.min(Math.max(this.#zoom * factor, STEP ** -3), MOST_ZOOM);
    this.#fit();
    const sheet = this.#sheet.getBoundingClientRect();
    this.window.scrollBy(
      sheet.left + point[0] * this.scale - at.clientX,
      sheet.top + point[1] * this.scale - at.clientY,
    );
  }

  #fit() {
    const [width, height] = this.size;
    const bar = this.page ? SCROLLBAR : 0;
    const across = (this.element.clientWidth - 2 * MARGIN - bar) / width;
    const down = (this.element.clientHeight - 2 * MARGIN) / height;
    if (across <= 0) return;
    this.scale = this.#zoom * (this.page ? across : Math.min(across, down));
    Object.assign(this.#sheet.style, { width: `${width * this.scale}px`, height: `${height * this.scale}px` });
    setText(this.#percent, Math.abs(this.#zoom - 1) < 0.01 ? "Fit" : `${Math.round(100 * this.scale)}%`);
    this.#paint();
  }

  #point({ clientX, clientY }) {
    const { left, top } = this.#sheet.getBoundingClientRect();
    return shapes.onPicture([(clientX - left) / this.scale, (clientY - top) / this.scale], this.size);
  }

  #shapeOf(key) {
    const item = this.#items.find((each) => each.key === key);
    return item && (item.outline ? shapes.boxAround(item.outline) : { box: item.box, angle: item.angle ?? 0 });
  }

  #paint() {
    if (!this.scale) return;
    const changing = this.#changing;
    const unit = 1 / this.scale;
    const parts = [];
    const handles = [];
    for (const item of changing?.key === null ? [...this.#items, { key: null }] : this.#items) {
      const live = changing?.key === item.key;
      const shape = live ? changing.shape : this.#shapeOf(item.key);
      const selected = item.key === this.#selected || live;
      const points = (!live && item.outline) || shapes.cornersOf(shape);
      parts.push(
        svg("polygon", {
          points: points.join(" "),
          "data-key": item.key,
          class: `${item.tone ?? ""} ${selected ? "selected" : ""}`,
        }),
      );
      const [x, y] = shapes.pointOf(shape, shapes.CORNERS[0], 6 * unit);
      if (item.name) parts.push(svg("text", { x, y, "font-size": 13 * unit, "stroke-width": 4 * unit }, item.name));
      if (!selected || item.key === null || item.fixed) continue;
      const handle = (name, [cx, cy]) => svg("circle", { cx, cy, r: HANDLE * unit, "data-handle": name });
      const outside = shapes.widened(shape, this.page ? HANDLE * unit : 0); // of a line's letters
      handles.push(...shapes.cornersOf(outside).map((corner, number) => handle(number, corner)));
      if (this.page) continue;
      const stalk = [0, STALK * unit].map((beyond) => shapes.pointOf(shape, [0, -0.5], beyond));
      handles.push(svg("polyline", { points: stalk.join(" ") }), handle("turn", stalk[1]));
    }
    this.#layer.replaceChildren(...parts, ...handles);
    this.#layer.classList.toggle("drawing", this.drawing);
  }

  #press(down) {
    down.preventDefault();
    const { handle, key: pressed } = down.target.dataset;
    const start = this.#point(down);
    const layer = this.#layer;
    const key = handle ? this.#selected : this.page && this.drawing ? undefined : pressed;
    const shape = this.#shapeOf(key);
    const from = [this.window.scrollLeft + down.clientX, this.window.scrollTop + down.clientY];
    const reshape = (point) => {
      if (!shape) return this.drawing && shapes.between(start, point);
      if (handle === "turn") return shapes.pointingAt(shape, point);
      const [dx, dy] = [point[0] - start[0], point[1] - start[1]];
      const corners = shapes.cornersOf(shape);
      if (!handle) return !this.page && shapes.moved(shape, [dx, dy]);
      return shapes.between(
        corners[(Number(handle) + 2) % 4],
        [corners[handle][0] + dx, corners[handle][1] + dy],
        shape.angle,
      );
    };
    let dragged = false;
    // Whatever is being typed is settled first, as that may rename the very shape that was pressed.
    const place = this.#items.findIndex((item) => item.key === key);
    if (!this.page) focus(this.window);
    const current = () => this.#items[place]?.key ?? null;
    layer.setPointerCapture(down.pointerId);
    layer.onpointermove = (event) => {
      if (!(dragged ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > DRAG)) return;
      const now = reshape(this.#point(event));
      if (!now) return this.window.scrollTo(from[0] - event.clientX, from[1] - event.clientY);
      this.#changing = { key: current(), shape: shapes.within(now, this.size) };
      this.#paint();
    };
    layer.onpointerup = layer.onpointercancel = ({ type }) => {
      layer.onpointermove = layer.onpointerup = layer.onpointercancel = null;
      if (type === "pointercancel") this.#changing = null;
      if (!dragged && shape) this.select?.(current());
      this.#letGo();
    };
  }

  #letGo() {
    const changing = this.#changing;
    this.#changing = null;
    if (changing?.key === null) this.draw(changing.shape);
    else if (
      changing &&
      shapes.shapeKey(changing.shape) !== shapes.shapeKey(this.#shapeOf(changing.key) ?? changing.shape)
    ) {
      this.change(changing.key, changing.shape);
    }
    this.#paint();
  }

  /** A run of held keys is one change, which is made when they are released. */
  #key(event) {
    const zoom = !event.ctrlKey && !event.metaKey && { "+": STEP, "=": STEP, "-": 1 / STEP }[event.key];
    const key = this.#selected;
    const shape = this.#changing?.shape ?? this.#shapeOf(key);
    const arrow = ARROWS[event.key];
    const spin = !this.page && { "[": -1, "]": 1 }[event.key];
    if (zoom) this.zoom(zoom);
    else if (shape && (arrow || spin) && !event.altKey) {
      const step = arrow?.map((sign) => sign * Math.ceil(2 / this.scale));
      const now = spin
        ? shapes.turned(shape, shape.angle + spin)
        : (event.shiftKey ? shapes.grown : shapes.moved)(shape, step);
      this.#changing = { key, shape: shapes.within(now, this.size), keyed: true };
      this.#paint();
    } else return shape && dispatch(event, { Delete: () => this.remove(key), Backspace: () => this.remove(key) });
    event.preventDefault();
  }
}
