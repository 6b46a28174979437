// Labels: finding a label, correcting its examples, and renaming, merging or removing it as a whole.

import {
  Empty,
  List,
  button,
  dispatch,
  focus,
  h,
  hints,
  input,
  isCharacter,
  isTyping,
  reveal,
  setText,
} from "../dom.js";
import { notify } from "../notice.js";
import { change } from "../save.js";
import { state, viewer } from "../server.js";
import { UNKNOWN, counted, labelName } from "../words.js";
import { Tile } from "./tile.js";

const SUSPECTS = ""; // stands for a label, as no label is empty
const AT_ONCE = 240; // tiles and labels that are drawn before any scrolling

export class Labels {
  title = "Labels";
  label = null;
  #images = [];
  #selected = new Set();
  #sent = new Set();
  #cursor = -1;
  #anchor = -1;
  #drawn = AT_ONCE;
  #listed = AT_ONCE;
  #empty = new Empty();

  constructor() {
    this.search = input("Find a label", { id: "search", type: "search", oninput: () => this.#find() });
    this.search.onkeydown = (event) =>
      dispatch(event, { ArrowDown: () => this.#step(1), ArrowUp: () => this.#step(-1), Enter: () => this.#point(0) });
    this.labels = new List(h("ul.index", { ariaLabel: "Labels" }), ({ key }) => {
      const count = h("small");
      const name = h("span", { dir: "auto" }, key === SUSPECTS ? "Look mislabelled" : labelName(key));
      const element = h(
        "li",
        {
          onclick: () => {
            this.#choose(key);
            this.focus();
          },
          className: key === SUSPECTS ? "suspects" : "",
        },
        name,
        count,
      );
      return { element, show: (data) => setText(count, data.count.toLocaleString("en")) };
    });
    this.tiles = new List(
      h("ul.grid", { role: "listbox", ariaMultiSelectable: "true", ariaLabel: "Examples", tabIndex: 0 }),
      (data) => {
        const tile = new Tile(data);
        tile.element.role = "option";
        tile.element.onclick = ({ shiftKey }) =>
          this.#click(
            this.#images.findIndex(({ key }) => key === data.key),
            shiftKey,
          );
        return tile;
      },
    );
    this.heading = h("h2", { dir: "auto" });
    this.rename = input("New name", { id: "rename", oninput: () => this.#paint() });
    this.rename.onkeydown = (event) => dispatch(event, { Enter: () => this.#rename() });
    this.renameButton = button("Rename", () => this.#rename());
    this.whole = h(
      "div.group",
      {},
      this.rename,
      this.renameButton,
      button("Remove label", () => this.#whole("remove_label")),
    );
    this.relabel = input("Their label, Enter", { id: "relabel" });
    this.relabel.onkeydown = (event) =>
      dispatch(event, { Enter: () => this.relabel.value.trim() && this.#send("label", { label: this.relabel.value }) });
    this.all = button("Select all", () => this.#select(this.#selected.size ? [] : this.#images), { id: "select-all" });
    this.some = h(
      "fieldset.group",
      {},
      this.relabel,
      button("Not a glyph", () => this.#send("label", { label: UNKNOWN })),
      button("Remove", () => this.#send("remove")),
    );
    this.toolbar = h(
      "div.toolbar",
      {},
      this.heading,
      h("span.spring"),
      this.whole,
      h("div.group.whole-row", {}, this.all, this.some),
      hints(["Space", "or a click selects"], ["Shift", "for a range"], ["Ctrl A", "all"]),
    );
    const endless = (more, ...children) =>
      h(
        "div.scroller",
        {
          tabIndex: -1,
          onscroll: ({ target }) => target.scrollHeight - target.scrollTop < 2 * target.clientHeight && more(),
        },
        children,
      );
    this.scroller = endless(
      () => {
        this.#drawn += AT_ONCE;
        this.#paint();
      },
      this.tiles.element,
      this.#empty.element,
    );
    this.element = h(
      "section.screen.indexed",
      {},
      h(
        "div.pane",
        {},
        h("div.toolbar", {}, this.search),
        endless(() => {
          this.#listed += AT_ONCE;
          this.#list();
        }, this.labels.element),
      ),
      h("div.pane", {}, this.toolbar, this.scroller),
    );
    this.load = viewer(
      "labelled",
      () => this.isOpen && this.label !== null && { label: this.label || null },
      (images) => {
        this.#sent = new Set(images.map(({ key }) => key).filter((key) => this.#sent.has(key)));
        this.#show(images);
      },
    );
  }

  open({ label }) {
    if (label === undefined) return;
    this.search.value = "";
    this.#sent.clear();
    this.#choose(label);
  }

  refresh() {
    const matches = this.#list();
    if (!matches.some(({ key }) => key === this.label)) this.#choose(matches[0]?.key ?? null);
    this.load();
  }

  focus() {
    focus(this.#selected.size ? this.tiles.element : this.search);
  }

  /** No key changes anything by itself: it goes into the search or, for a selection, into its new label. */
  keydown(event) {
    if (isTyping(event.target))
      return dispatch(event, {
        Escape: () => {
          this.relabel.value = "";
          this.#select([]);
          this.focus();
        },
      });
    const tiles = this.tiles.rows;
    const across = tiles.filter(({ element }) => element.offsetTop === tiles[0].element.offsetTop).length;
    const keys = {
      " ": () => this.#click(this.#cursor),
      "Ctrl+A": () => this.#select(this.#images),
      Escape: () => {
        this.#select([]);
        this.focus();
      },
      Delete: () => this.#send("remove"),
      "Alt+U": () => this.#send("label", { label: UNKNOWN }),
    };
    for (const [key, step] of Object.entries({ ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across })) {
      keys[key] = () => this.#point(this.#cursor + step);
      keys[`Shift+${key}`] = () => {
        this.#point(this.#cursor + step, this.#anchor);
        this.#click(this.#cursor, true);
      };
    }
    if (!dispatch(event, keys) && isCharacter(event)) focus(this.#selected.size ? this.relabel : this.search);
  }

  /** Draw the labels that match the search, the exact one first, and return them all. */
  #list() {
    const query = this.search.value.trim();
    const loose = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
    const matches = state.labels
      .filter(([label]) => loose(labelName(label)).includes(loose(query)))
      .sort(([one], [other]) => (other === query) - (one === query))
      .map(([key, count]) => ({ key, count }));
    if (!query && (state.suspects || (this.label === SUSPECTS && this.#sent.size)))
      matches.unshift({ key: SUSPECTS, count: state.suspects });
    this.labels.show(matches.slice(0, Math.max(this.#listed, matches.findIndex(({ key }) => key === this.label) + 2)));
    this.labels.mark(this.label);
    return matches;
  }

  #find() {
    this.#choose(this.#list()[0]?.key ?? null);
    reveal(this.labels.find(this.label)?.element);
  }

  #step(step) {
    const { rows } = this.labels;
    const next = rows[rows.findIndex(({ key }) => key === this.label) + step];
    if (!next) return;
    this.#choose(next.key);
    reveal(next.element);
  }

  #choose(label) {
    if (label !== this.label || label === null) {
      this.label = label;
      this.rename.value = this.relabel.value = "";
      this.#cursor = this.#anchor = -1;
      this.#drawn = AT_ONCE;
      this.#show([]);
      this.scroller.scrollTop = 0;
    }
    this.#list();
    this.load();
  }

  #show(images) {
    this.#images = images.filter(({ key }) => !this.#sent.has(key));
    this.#select(this.#images.filter(({ key }) => this.#selected.has(key)));
  }

  #select(images) {
    this.#selected = new Set(images.map(({ key }) => key));
    this.#paint();
  }

  #point(place, anchor) {
    this.#cursor = Math.min(Math.max(place, 0), this.#images.length - 1);
    this.#anchor = anchor >= 0 ? anchor : this.#cursor;
    this.#drawn = Math.max(this.#drawn, this.#cursor + AT_ONCE / 2);
    this.#paint();
    focus(this.tiles.element);
    reveal(this.tiles.rows[this.#cursor]?.element);
  }

  #click(place, range) {
    const key = this.#images[place]?.key;
    if (!key) return;
    if (range && this.#anchor >= 0) {
      for (const image of this.#images.slice(Math.min(place, this.#anchor), Math.max(place, this.#anchor) + 1))
        this.#selected.add(image.key);
    } else {
      if (!this.#selected.delete(key)) this.#selected.add(key);
      this.#anchor = place;
    }
    this.#cursor = place;
    this.#paint();
    focus(this.tiles.element);
  }

  #paint() {
    const { label } = this;
    const selected = this.#selected;
    const to = this.rename.value.trim();
    const caption = (image) =>
      image.suspected
        ? `${label === SUSPECTS ? labelName(image.label) : ""} → ${labelName(image.suspected)}?`.trim()
        : "";
    this.tiles.show(this.#images.slice(0, this.#drawn).map((image) => ({ ...image, caption: caption(image) })));
    this.tiles.rows.forEach(({ element, key, data }, place) => {
      if (element.ariaSelected !== String(selected.has(key))) element.ariaSelected = String(selected.has(key));
      element.classList.toggle("pointed", place === this.#cursor);
      element.classList.toggle("apart", Boolean(data.suspected));
    });
    this.toolbar.hidden = label === null;
    setText(this.heading, label === SUSPECTS ? "These look like another label" : labelName(label ?? ""));
    this.whole.hidden = label === SUSPECTS;
    setText(this.renameButton, to !== label && state.labels.some(([known]) => known === to) ? "Merge" : "Rename");
    setText(this.all, selected.size ? `Unselect ${selected.size.toLocaleString("en")}` : "Select all");
    this.some.disabled = !selected.size;
    if (label !== null) this.#empty.show();
    else if (state.labels.length) this.#empty.show("No label matches", "Clear the search to see them all.");
    else
      this.#empty.show(
        "Nothing is taught yet",
        "Label a group, teach a drawing, or drop folders of images that are named after their labels.",
      );
  }

  async #send(action, fields) {
    const names = [...this.#selected];
    if (!names.length) return notify(`Select some of the ${counted(this.#images.length, "image")} first.`);
    this.relabel.value = "";
    if (fields?.label.trim() !== this.label) for (const name of names) this.#sent.add(name);
    this.#selected.clear();
    this.#show(this.#images);
    focus(this.tiles.element);
    await change(action, { names, ...fields }, { where: { screen: "labels", label: this.label } });
    for (const name of names) this.#sent.delete(name);
    this.load();
  }

  #rename() {
    if (this.rename.value.trim()) this.#whole("rename_label", { to: this.rename.value.trim().normalize() });
    else {
      focus(this.rename);
      notify("Type the new name. If another label has it, the two are merged.");
    }
  }

  async #whole(action, fields) {
    const { label } = this;
    if ((await change(action, { label, ...fields }, { where: { screen: "labels", label } })) && fields)
      this.open({ label: fields.to });
  }
}
