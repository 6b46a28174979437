// A text box that always says how its text stands: guessed, saved, or typed and not saved.
// What is typed outlives the box, as a draft, until it is saved or given up with Escape.

import { dispatch, focus, h, setText } from "./dom.js";
import { notify } from "./notice.js";
import { outbox, send } from "./save.js";
import { emit, on, state } from "./server.js";

const WORDS = { guess: "Guess", none: "", saved: "Saved", aside: "Set aside", draft: "Not saved", saving: "Saving…" };

/** By each field's key: its `text`, `where` it is, and whether it is `saving`. They survive a reload. */
export const drafts = new Map();

const sending = new Map(); // by key, the draft that is on its way, which later typing builds on
const fields = new WeakMap(); // by their boxes
const stored = () => `drafts of ${state.folder}`;

export function loadDrafts() {
  for (const [key, { text, where }] of JSON.parse(sessionStorage.getItem(stored()) ?? "[]"))
    drafts.set(key, { text, where });
}

export function setDraft(key, draft) {
  if (draft) drafts.set(key, draft);
  else if (!drafts.delete(key)) return;
  sessionStorage.setItem(stored(), JSON.stringify([...drafts]));
  emit("drafts");
}

export function paintFields() {
  for (const box of document.querySelectorAll(".field textarea")) fields.get(box).paint();
}
on("outbox", paintFields);

export class Field {
  key = null;
  saved = null;
  typed = false; // since it last got the focus or was saved
  // Its own typing, to undo and redo. A browser's undo runs on into the boxes that were typed in before.
  #past = [];
  #future = [];
  #runs = [];
  #newRuns = [];
  #mirror = h("div.mirror", { ariaHidden: "true", dir: "auto" });
  #word = h("span.standing");

  /**
   * `save(text, was, where)` makes the change. `entered()` is called after Enter. `where()` locates the field.
   * A `plain` field holds a setting: it may be empty, and leaving it saves it. Others are saved on leaving
   * only to correct a saved text, as half of a first text would be taught.
   */
  constructor({ label, save, where, entered, refuseEmpty, plain = false, multiline = false }) {
    Object.assign(this, { send: save, where, entered, refuseEmpty, plain });
    this.box = h("textarea", { ariaLabel: label, rows: 1, dir: "auto", spellcheck: false, autocapitalize: "off" });
    this.element = h("div.field", {}, h("div.text", {}, this.#mirror, this.box), this.#word);
    fields.set(this.box, this);
    this.box.onbeforeinput = (event) =>
      event.inputType.startsWith("history") ? event.preventDefault() : this.#note(event.inputType);
    this.box.oninput = () => {
      if (!multiline && this.box.value.includes("\n")) this.box.value = this.box.value.replaceAll("\n", " ");
      this.#changed();
    };
    const isAside = () => this.#stored === "" && !plain && !this.edited; // Enter passes over it.
    const enter = () => (isAside() || this.save()) && entered?.();
    const back = () => this.#retype(this.#past, this.#future);
    const forth = () => this.#retype(this.#future, this.#past);
    const keys = { Enter: enter, ...(!multiline && { "Shift+Enter": enter }), Escape: () => this.forget() };
    this.box.onkeydown = (event) =>
      dispatch(event, { ...keys, ...(this.typed && { "Ctrl+Z": back, "Ctrl+Shift+Z": forth, "Ctrl+Y": forth }) });
    this.box.onblur = () => {
      if (!document.hasFocus() || !this.box.isConnected) return; // Only the window was left, or the row has gone.
      if (this.typed && drafts.has(this.key) && (plain || (this.#stored && this.box.value.trim()))) this.save();
      this.typed = false;
      this.#runs = this.#newRuns;
      this.paint();
    };
  }

  get #stored() {
    return sending.get(this.key)?.text ?? this.saved;
  }

  get #base() {
    return this.#stored || this.#runs.map(([text]) => text).join("");
  }

  get edited() {
    return drafts.has(this.key);
  }

  /** `runs` are the pieces of a guess, each with whether it is in doubt. It never replaces one being checked. */
  show(key, saved, runs = []) {
    const checking = key === this.key && document.activeElement === this.box && this.#runs.length;
    if (key !== this.key) this.typed = false;
    Object.assign(this, { key, saved });
    this.#newRuns = runs;
    if (!checking) this.#runs = runs;
    if (drafts.get(key)?.text === saved && !drafts.get(key).saving) setDraft(key, null);
    this.paint();
  }

  focus() {
    focus(this.box);
  }

  /** Type a text at the caret. */
  insert(text) {
    this.focus();
    this.#note();
    this.box.setRangeText(text, this.box.selectionStart, this.box.selectionEnd, "end");
    this.#changed();
  }

  /** Remember the text before an edit, unless that only goes on with a word. */
  #note(kind) {
    const { value, selectionStart: start, selectionEnd: end } = this.box;
    if (!this.typed) this.#past = [];
    const goesOn = kind && kind === this.#past.at(-1)?.kind && start === end && value[start - 1] !== " ";
    if (!goesOn) this.#past.push({ value, start, end, kind });
    this.#future = [];
  }

  #retype(from, to) {
    if (!from.length)
      return (
        from === this.#past &&
        notify("That was all the typing here. After Escape, Ctrl+Z undoes the last saved change.")
      );
    const { value, start, end } = from.pop();
    to.push({ value: this.box.value, start: this.box.selectionStart, end: this.box.selectionEnd });
    this.box.value = value;
    this.box.setSelectionRange(start, end);
    this.#changed();
  }

  #changed() {
    this.typed = true;
    setDraft(
      this.key,
      this.box.value === this.#base ? sending.get(this.key) : { text: this.box.value, where: this.where() },
    );
    this.paint();
  }

  forget() {
    setDraft(this.key, sending.get(this.key));
    this.typed = false;
    this.paint();
  }

  /** Save the text, or another in its place. Return whether it was fit to be sent. */
  save(text = this.box.value.trim() || (this.plain ? "" : null)) {
    const { key } = this;
    const was = this.#stored;
    const typed = text || drafts.get(key)?.text;
    if (text === null) {
      this.refuseEmpty();
      return false;
    }
    this.typed = false;
    if (text === was) {
      this.forget();
      send(); // It may be waiting in the outbox.
      return true;
    }
    const draft = { text, where: this.where(), saving: true };
    sending.set(key, draft);
    setDraft(key, draft);
    // Undoing a first text gives it back. Undoing a correction shows the text before it.
    this.send(text, was, { ...draft.where, field: key, text: was || this.plain ? "" : typed }).then((saved) => {
      if (sending.get(key) === draft) sending.delete(key);
      if (saved && key === this.key) this.saved = text;
      if (drafts.get(key) === draft) setDraft(key, saved || !(text || this.plain) ? null : { ...draft, saving: false });
      paintFields();
    });
    return true;
  }

  paint() {
    const draft = drafts.get(this.key);
    const text = draft?.text ?? this.#base;
    const sent = draft?.saving && !outbox.stuck;
    const kept = this.saved ? "saved" : this.saved === "" ? "aside" : text ? "guess" : "none";
    const standing = draft ? (sent ? "saving" : "draft") : this.plain ? "none" : kept;
    if (this.box.value !== text) this.box.value = text;
    const runs = standing === "guess" ? this.#runs : [[text, false]];
    const painted = JSON.stringify([standing, runs]);
    if (painted === this.painted) return;
    this.painted = painted;
    this.element.dataset.standing = standing;
    setText(this.#word, WORDS[standing]);
    this.#mirror.replaceChildren(...runs.map(([part, doubtful]) => (doubtful ? h("mark", {}, part) : part)), "\u200b");
  }
}
