// Groups and Guesses: labelling the glyphs that wait, by keyboard.

import { List, button, dispatch, focus, h, hints, input, isCharacter, setText } from "../dom.js";
import { notify } from "../notice.js";
import { Queue } from "../queue.js";
import { change } from "../save.js";
import { state } from "../server.js";
import { UNKNOWN, counted, labelName, percent } from "../words.js";
import { Tile } from "./tile.js";

const TIME_TO_SEE = 400; // milliseconds. A guess that is newer is not what Enter was meant for.
// Milliseconds that one key waits for a second, which would make it a word. A new label is likelier to be one.
const WAIT = { known: 350, new: 700 };
const LIKELY = 0.5; // the confidence under which Enter leaves a member of a group out

const settings = { oneKey: null }; // until the user says, it follows the labels

class Row {
  out = new Set(); // the members that the user has left out
  sent = new Set(); // and those whose change is on its way
  pointer = -1;
  guessedAt = -Infinity;
  #guess = h("strong", { dir: "auto" });
  #note = h("span.note");
  #nearest = new List(h("ul.nearest"), (data) => new Tile(data));

  constructor(picked) {
    this.members = new List(h("ul.members"), (data) => {
      const tile = new Tile(data);
      tile.element.onclick = () => this.toggle(data.key);
      return tile;
    });
    this.element = h(
      "li.glyphs",
      { onclick: () => picked(this) },
      h("div.guess", {}, this.#guess, this.#note),
      this.members.element,
      this.#nearest.element,
    );
  }

  get chosen() {
    return this.data.members.filter(({ key }) => !this.out.has(key) && !this.sent.has(key));
  }

  /** The members that Enter files: those that were themselves read as the row's guess, and not by a whisker. */
  get accepted() {
    const agreeing = this.chosen.filter(({ guess }) => guess && guess === this.data.guess);
    const likely = agreeing.filter(({ confidence }) => (confidence ?? 1) >= LIKELY);
    return likely.length ? likely : agreeing;
  }

  show({ guess, nearest, members } = this.data) {
    const { accepted, chosen } = this;
    const sure = accepted.map(({ confidence }) => confidence).filter((each) => each !== null);
    if (this.filed !== undefined && guess !== this.filed) this.guessedAt = performance.now();
    this.filed = guess;
    setText(this.#guess, guess ? labelName(guess) : "?");
    this.#guess.className = !guess ? "none" : [...labelName(guess)].length > 3 ? "long" : "";
    this.#guess.classList.toggle("unlikely", Math.min(...sure) < LIKELY);
    const how = sure.length ? `${percent(Math.min(...sure))}${sure.length > 1 ? " or more" : " sure"}` : "by likeness";
    setText(
      this.#note,
      accepted.length
        ? `${how}${accepted.length < chosen.length ? `\nfor ${accepted.length} of ${chosen.length}` : ""}`
        : "",
    );
    const apart = (member) => guess && chosen.includes(member) && !accepted.includes(member);
    const own = (member) =>
      [labelName(member.guess ?? "?"), member.confidence !== null && percent(member.confidence)]
        .filter(Boolean)
        .join(" · ");
    this.members.show(
      members
        .filter(({ key }) => !this.sent.has(key))
        .map((member) => ({ ...member, caption: apart(member) ? own(member) : "" })),
    );
    this.members.rows.forEach(({ element, key, data }, place) => {
      element.classList.toggle("out", this.out.has(key));
      element.classList.toggle("apart", Boolean(data.caption));
      element.classList.toggle("pointed", place === this.pointer);
    });
    this.#nearest.show(nearest ? [{ ...nearest, caption: "nearest" }] : []);
  }

  point(step) {
    this.pointer = Math.min(Math.max(this.pointer + step, 0), this.members.rows.length - 1);
    this.show();
  }

  toggle(key = this.members.rows[this.pointer]?.key) {
    if (key && !this.out.delete(key)) this.out.add(key);
    this.show();
  }
}

export class Glyphs {
  #waiting = null; // the one key that was pressed, and its row, while a second key may follow
  #filedAt = -Infinity;

  constructor(order) {
    this.order = order;
    this.title = { groups: "Groups", guesses: "Guesses" }[order];
    this.queue = new Queue({
      order: () => this.isOpen && order,
      make: () =>
        new Row((row) => {
          this.queue.pick(row);
          this.focus();
        }),
      whyEmpty: () => {
        if (state.waiting) return ["Looking at the images…", ""];
        if (state.taught)
          return [
            "Every glyph has a label",
            "The model is in the folder, as model.glyph. Drop more images here to go on.",
          ];
        return [
          "Drop images here",
          "Glyphs, folders of them by label, scanned pages, a PDF or photos: the studio follows what you add. You can also draw glyphs, or box them on a photo.",
        ];
      },
    });
    this.input = input("Label", { id: "label", oninput: (event) => event.isComposing || this.#typed() });
    this.input.addEventListener("compositionend", () => this.#typed());
    this.oneKey = h("input", {
      type: "checkbox",
      id: "one-key",
      onchange: () => {
        settings.oneKey = this.oneKey.checked;
        this.#prompt();
      },
    });
    const toolbar = h(
      "div.toolbar",
      {},
      this.input,
      h("label", {}, this.oneKey, "One key is a label"),
      h("span.spring"),
      button("Not a glyph", () => this.#label(UNKNOWN), { title: "Teach these as things to refuse (Alt+U)" }),
      button("Remove", () => this.#send("remove"), { title: "Take these out of the folder (Delete)" }),
      hints(["Enter", "accept the guess"], ["↑ ↓", "row"], ["← →", "image"], ["Space", "or a click leaves it out"]),
    );
    this.element = h("section.screen", {}, toolbar, this.queue.element);
    this.element.addEventListener("pointerdown", () => this.#settle(), true);
  }

  open({ key }) {
    if (key) this.queue.recall(key);
  }

  close() {
    this.#settle();
    this.queue.clear();
  }

  refresh() {
    if (!this.input.value) this.#prompt();
    this.queue.refresh();
  }

  focus() {
    focus(this.input);
  }

  keydown(event) {
    const { queue, input } = this;
    const typing = input.value && !this.#waiting;
    // A key that is held down must not label groups that nobody has seen.
    if (event.repeat && isCharacter(event)) return event.preventDefault();
    const then = (act) => () => {
      this.#settle();
      act();
    };
    const always = { Enter: () => this.#enter(), Escape: () => this.#clear(), "Alt+U": () => this.#label(UNKNOWN) };
    const idle = {
      ArrowDown: then(() => queue.move(1)),
      ArrowUp: then(() => queue.move(-1)),
      ArrowRight: then(() => queue.row?.point(1)),
      ArrowLeft: then(() => queue.row?.point(-1)),
    };
    const empty = { " ": () => queue.row?.toggle(), Delete: () => this.#send("remove") };
    if (dispatch(event, { ...always, ...(!typing && idle), ...(!input.value && empty) }) || isCharacter(event)) {
      queue.usedKeyboard();
      this.focus();
    }
  }

  #prompt() {
    const short = ([label]) => [...label].length === 1 || label === UNKNOWN;
    this.oneKey.checked = settings.oneKey ?? state.labels.every(short);
    this.input.placeholder = this.oneKey.checked ? "Press the key of the label" : "Type the label, then Enter";
  }

  #typed() {
    const text = this.input.value.trim();
    const wasOne = this.#waiting;
    clearTimeout(this.#waiting?.timer);
    this.#waiting = null;
    this.long &&= Boolean(text);
    if (!this.oneKey.checked || !text) return;
    if ([...new Intl.Segmenter().segment(text)].length > 1) {
      if (wasOne) notify("That is more than one key, so it waits for Enter. Escape clears it.");
    } else if (this.long) return;
    else {
      const wait = state.labels.some(([label]) => label === text) ? WAIT.known : WAIT.new;
      this.#waiting = { row: this.queue.row, timer: setTimeout(() => this.#settle(), wait) };
    }
    this.long = !this.#waiting; // A word that is cut back to one letter is still being typed.
  }

  /** File the one key that was pressed, on the row that it was pressed on. */
  #settle() {
    if (!this.#waiting) return;
    if (this.#waiting.row !== this.queue.row) {
      this.#clear();
      return notify("The row changed meanwhile. Press the key again.");
    }
    this.#label(this.input.value);
    this.#filedAt = performance.now();
  }

  #clear() {
    clearTimeout(this.#waiting?.timer);
    this.#waiting = null;
    this.long = false;
    this.input.value = "";
    delete this.input.dataset.typed;
  }

  #enter() {
    const { row } = this.queue;
    if (this.input.value.trim()) this.#label(this.input.value);
    else if (!row || performance.now() - this.#filedAt < TIME_TO_SEE)
      return; // It ends the label before.
    else if (!row.accepted.length) notify("There is no guess to accept. Type the label.");
    else if (performance.now() - row.guessedAt < TIME_TO_SEE)
      notify("The guess has just changed. Press Enter again to accept it.");
    else this.#send("label", { label: row.data.guess }, row.accepted);
  }

  #label(label) {
    this.#send("label", { label: label.trim() });
  }

  async #send(action, fields, members = this.queue.row?.chosen) {
    const { row } = this.queue;
    this.#clear();
    if (!row) return notify(`There is no image to ${action}.`);
    if (!members.length)
      return notify(`All ${counted(row.out.size, "image")} are left out. Click one to take it in again.`);
    const names = members.map(({ key }) => key);
    const saving = change(action, { names, ...fields }, { where: { screen: this.order, key: row.key } });
    if (names.length === row.members.rows.length) return this.queue.takeOut(row, saving);
    Object.assign(row, {
      sent: new Set([...row.sent, ...names]),
      out: new Set(),
      pointer: -1,
      guessedAt: performance.now(),
    });
    row.show();
    await saving;
    await this.queue.refresh();
    for (const name of names) row.sent.delete(name);
    row.show();
  }
}
