// The text box of a line, on Pages and on Lines.

import { button, h, setText } from "../dom.js";
import { Field } from "../field.js";
import { notify } from "../notice.js";
import { change } from "../save.js";

export class LineField {
  #suspect = h("p.warning", { hidden: true }, "This text does not seem to fit the picture.");

  /** `where()` locates it. `sent(saving, text)` hears of each change, and `entered()` of each Enter. */
  constructor({ key, where, entered, sent = () => {} }) {
    const send = (action, fields, place) => {
      const saving = change(action, { line: key, ...fields }, { where: place });
      sent(saving, fields.text);
      return saving;
    };
    this.field = new Field({
      label: "The line's text",
      where,
      entered,
      save: (text, was, place) => send("transcribe", { text, was }, place),
      refuseEmpty: () => notify("Type the line's text. If it is not text, press Alt+X."),
    });
    this.toggle = () => (this.field.saved === "" ? send("restore", {}, where()) : this.field.save(""));
    this.aside = button("", this.toggle, { className: "quiet aside", tabIndex: -1 });
    this.element = h("div.line-text", {}, this.field.element, this.#suspect);
  }

  show({ key, text, runs, suspect }) {
    this.field.show(key, text, runs);
    this.#suspect.hidden = !suspect;
    setText(this.aside, text === "" ? "Put back" : "Not text");
  }
}
