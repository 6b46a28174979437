// Characters to enter with a click or a key: those that the user added, and then those that are taught.

import { List, button, dispatch, focus, h, input, repeating } from "./dom.js";
import { notify } from "./notice.js";
import { change } from "./save.js";
import { state } from "./server.js";

const SHORTCUTS = [..."1234567890"];

const spelt = (text) =>
  text.replace(/U\+([0-9a-f]{4,6})/gi, (all, code) =>
    parseInt(code, 16) < 0x110000 ? String.fromCodePoint(parseInt(code, 16)) : all,
  );
const visible = (character) => (/^\p{M}/u.test(character) ? `◌${character}` : character);

export class Palette {
  /** `field()` is the field that characters go into. */
  constructor(field) {
    this.field = field;
    this.list = new List(h("div.characters", { role: "toolbar", ariaLabel: "Characters" }), ({ key }) => {
      const element = repeating(button(visible(key), () => this.#enter(key), { tabIndex: -1 }));
      element.onmousedown = (event) => event.preventDefault(); // The caret stays where it is.
      element.oncontextmenu = (event) => {
        event.preventDefault();
        this.#remove(key);
      };
      element.onkeydown = (event) => {
        const go = (other) => () => other?.focus();
        const back = () => field()?.focus();
        const remove = () => {
          back();
          this.#remove(key);
        };
        dispatch(event, {
          ArrowLeft: go(element.previousSibling),
          ArrowRight: go(element.nextSibling),
          Escape: back,
          Delete: remove,
        });
      };
      return {
        element,
        show({ shortcut = "" }) {
          element.dataset.shortcut = shortcut;
          element.title = `${[...key].map((point) => `U+${point.codePointAt(0).toString(16).toUpperCase().padStart(4, 0)}`).join(" ")}${shortcut && `, Alt+${shortcut}`}`;
        },
      };
    });
    const more = input("Add ſ or U+017F", { ariaLabel: "Characters to add to the palette" });
    more.onkeydown = (event) =>
      dispatch(event, {
        Enter: async () =>
          more.value.trim() &&
          (await change("palette", { add: spelt(more.value) })) &&
          ((more.value = ""), field()?.focus()),
      });
    this.element = h("div.palette", {}, this.list.element, more);
    this.keys = { "Alt+K": () => focus(this.list.rows[0]?.element ?? more) };
    SHORTCUTS.forEach((digit, place) => (this.keys[`Alt+${digit}`] = () => this.#enter(this.list.rows[place]?.key)));
  }

  refresh() {
    this.list.show([...state.added, ...state.characters].map((key, place) => ({ key, shortcut: SHORTCUTS[place] })));
  }

  #enter(character) {
    if (character) this.field()?.insert(character);
  }

  #remove(character) {
    if (state.added.includes(character)) change("palette", { remove: character });
    else notify("Taught characters stay in the palette.");
  }
}
