// Transcribing lines: each above a text box that holds the present guess.

import { address } from "./api.js";
import { $, make, notify } from "./dom.js";
import { Queue } from "./queue.js";
import { state } from "./state.js";

class LineRow {
  edited = false;
  #characters = [];
  #image = make("img", { draggable: false });
  #place = make("span", { className: "note" });
  #marks = make("div", { dir: "auto", ariaHidden: "true" });
  #input = make("input", { dir: "auto", spellcheck: false, autocomplete: "off", placeholder: "Type what the line says" });
  element = make(
    "li",
    { className: "line-row" },
    make("div", { className: "beside" }, this.#place, make("button", { onclick: () => this.#send("") }, "Not text")),
    this.#image,
    make("div", { className: "typed" }, this.#marks, this.#input),
  );

  constructor() {
    this.#input.onfocus = () => queue.row !== this && queue.pick(this);
    this.#input.oninput = () => ((this.edited = true), this.#paint());
    this.#input.onscroll = () => (this.#marks.scrollLeft = this.#input.scrollLeft);
    this.#input.onkeydown = (event) => {
      const keys = { Enter: () => this.#accept(), ArrowDown: () => queue.move(1), ArrowUp: () => queue.move(-1) };
      const action = event.altKey ? event.code === "KeyX" && (() => this.#send("")) : keys[event.key];
      if (!action || event.isComposing) return;
      event.preventDefault();
      if (!event.repeat || event.key.startsWith("Arrow")) action();
    };
  }

  show({ key, place, characters, mislabelled }) {
    this.#image.src ||= address("api/picture", { name: key });
    this.#image.alt = this.#input.ariaLabel = place;
    this.#place.replaceChildren(place, mislabelled ? make("span", { className: "bad" }, " · this text does not fit the image") : "");
    // A new guess must not replace what is being typed or checked.
    const inHand = this.#input.value && document.activeElement === this.#input && queue.view !== "taught";
    if (this.edited || inHand) return;
    this.#characters = characters;
    this.#input.value = characters.map(([text]) => text).join("");
    this.#paint();
  }

  enter() {
    this.#input.focus({ preventScroll: true });
  }

  #accept() {
    if (!this.#input.value.trim()) notify("Type the line's text, or press ↓ to pass over it.");
    else if (queue.view === "taught" && !this.edited) queue.move(1);
    else this.#send(this.#input.value);
  }

  #send(text) {
    const stays = queue.view === "taught" && text;
    queue.pick(this);
    queue.submit("api/transcribe", { name: this.key, text }, !stays);
    if (!stays) return;
    this.edited = false;
    queue.move(1);
  }

  /** Marks follow their characters through edits, by matching the guess against the text in order. */
  #paint() {
    let rest = this.#input.value;
    const parts = [];
    for (const [text, doubtful] of this.#characters) {
      const at = rest.indexOf(text);
      if (at < 0 || at > 2) continue;
      parts.push(rest.slice(0, at), doubtful ? make("mark", {}, text) : text);
      rest = rest.slice(at + text.length);
    }
    this.#marks.replaceChildren(...parts, rest);
  }
}

const queue = new Queue($("line-rows"), () => new LineRow(), (view) => {
  if (view === "taught") return ["Nothing is taught yet", "Transcribe a line, and it appears here."];
  if (state.taught) return ["Every line is transcribed", "The model is in the folder, as model.glyph. Drop more scans here to go on."];
  return ["Drop scans here", "Whole pages, or images of one line each. The lines are found for you."];
});

export const open = (view) => queue.open(view);
