// Making and updating elements. Text only ever goes in as text nodes.

export const $ = (id) => document.getElementById(id);

/** Make an element from "tag.class.class", its properties and its children. */
export function h(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...children.flat().filter(Boolean));
  return element;
}

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const button = (text, onclick, properties) => h("button", { type: "button", onclick, ...properties }, text);

export const input = (ariaLabel, properties) =>
  h("input", {
    ariaLabel,
    placeholder: ariaLabel,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: false,
    ...properties,
  });

/** A row of hints, each a key and what it does. */
export const hints = (...pairs) =>
  h(
    "p.hints",
    {},
    pairs.map(([key, does]) => h("span", {}, h("kbd", {}, key), does)),
  );

/** Let a button be pressed twice in a row. Others take a double click as one. */
export function repeating(element) {
  element.dataset.repeats = "";
  return element;
}

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export const focus = (element) => element?.focus({ preventScroll: true });
export const reveal = (element) => element?.scrollIntoView({ block: "nearest" });
export const isTyping = (element) => element.matches?.("textarea, input:not([type=checkbox])");
export const isCharacter = (event) => [...event.key].length === 1 && !event.ctrlKey && !event.metaKey;

/**
 * Name a key with its modifiers, as in "Ctrl+Z". With Alt, a letter goes by its place on the keyboard.
 * A Mac types characters with Option, so there most of those shortcuts take Control as well.
 */
function keyName({ key, code, altKey, ctrlKey, metaKey, shiftKey }) {
  if (navigator.platform.startsWith("Mac") && altKey && !/^(KeyU|KeyX|Arrow)/.test(code)) {
    if (!ctrlKey) return "";
    ctrlKey = false;
  }
  const byPlace = (altKey || ((ctrlKey || metaKey) && !/^[ -~]+$/.test(key))) && code.match(/^(?:Key|Digit)(.)$/)?.[1];
  const held = [(ctrlKey || metaKey) && "Ctrl", altKey && "Alt", shiftKey && "Shift"].filter(Boolean);
  return [...held, byPlace || (key.length === 1 ? key.toUpperCase() : key)].join("+");
}

/** Run a key's action from a table, and return true if it has one. Only arrows repeat while they are held. */
export function dispatch(event, actions) {
  const action = !event.isComposing && actions[keyName(event)];
  if (!action) return; // not false, with which a handler would swallow the key
  event.preventDefault();
  if (!event.repeat || (/^(Arrow|Page)/.test(event.key) && !event.altKey)) action(event);
  return true;
}

/**
 * The children of an element, kept in step with data that have keys.
 * `make(data)` gives a row: an object with an `element` and `show(data)`.
 */
export class List {
  rows = [];

  constructor(element, make) {
    Object.assign(this, { element, make });
  }

  find(key) {
    return this.rows.find((row) => row.key === key);
  }

  /** No element that is in place already is moved, as that would take its focus. */
  show(data) {
    const known = new Map(this.rows.map((row) => [row.key, row]));
    this.rows = data.map((each) => {
      const row = known.get(each.key) ?? Object.assign(this.make(each), { key: each.key });
      known.delete(each.key);
      if (row.data !== each) row.show((row.data = each));
      return row;
    });
    for (const row of known.values()) row.element.remove();
    let next = this.element.firstElementChild;
    for (const { element } of this.rows) {
      if (element === next) next = next.nextElementSibling;
      else this.element.insertBefore(element, next);
    }
  }

  mark(key) {
    for (const row of this.rows) {
      if ((row.element.ariaCurrent === "true") !== (row.key === key)) row.element.ariaCurrent = String(row.key === key);
    }
  }
}

/** What stands in a screen's place while it has nothing to show. */
export class Empty {
  element = h("div.empty", { hidden: true });

  show(title, advice) {
    this.element.hidden = !title;
    if (title && title !== this.title) this.element.replaceChildren(h("h2", {}, title), h("p", {}, advice));
    this.title = title;
  }
}
