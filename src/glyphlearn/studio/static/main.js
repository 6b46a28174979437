// Starts the page, turns to screens, and hands them the keys.
//
// A screen has a `title`, an `element`, `refresh()` and `focus()`. It may have `open(where)`, `close()`,
// `keydown(event)`, `take(uploads)` for dropped files, and `wide` if it needs the side's room.

import { $, dispatch, h, isTyping } from "./dom.js";
import { loadDrafts, paintFields, setDraft } from "./field.js";
import "./pad.js";
import { change, redo, undo } from "./save.js";
import { Boxes } from "./screens/boxes.js";
import { Glyphs } from "./screens/glyphs.js";
import { Labels } from "./screens/labels.js";
import { Lines } from "./screens/lines.js";
import { Pages } from "./screens/pages.js";
import { Photos } from "./screens/photos.js";
import { Regions } from "./screens/regions.js";
import { look, on, state } from "./server.js";
import "./status.js";
import { acceptDrops, add, choose } from "./uploads.js";

const SCREENS = {
  glyph: () => ({
    groups: new Glyphs("groups"),
    guesses: new Glyphs("guesses"),
    labels: new Labels(),
    boxes: new Boxes(),
  }),
  line: () => ({ pages: new Pages(), lines: new Lines() }),
  photo: () => ({ photos: new Photos() }),
};

let kind;
let screens = {};
let screen;

const narrow = matchMedia("(width < 1000px)");
const makeRoom = () => document.body.classList.toggle("folded", Boolean(screen?.wide) || narrow.matches);
narrow.onchange = makeRoom;

function go(where) {
  const name = Object.hasOwn(screens, where.screen) ? where.screen : Object.keys(screens)[0];
  if (screens[name] !== screen) {
    if (screen) screen.isOpen = false;
    screen?.close?.();
    screen = Object.assign(screens[name], { isOpen: true });
    document.querySelector("main").replaceChildren(screen.element);
    makeRoom();
    document.body.classList.remove("side-open");
  }
  if (location.hash !== `#${name}`) history.replaceState(null, "", `#${name}`);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = String(link.hash === location.hash);
  screen.open?.(where);
  screen.refresh();
  screen.focus();
}

on("changed", () => {
  if (kind === state.kind) return screen.refresh();
  if (!kind) loadDrafts();
  kind = state.kind;
  screens = { ...SCREENS[kind](), regions: new Regions() };
  const links = Object.entries(screens).map(([name, { title }]) => h("a", { href: `#${name}` }, title));
  document.querySelector("nav").replaceChildren(...links);
  go({ screen: location.hash.slice(1) });
});
on("go", go);
on("refocus", () => screen.focus());
for (const step of ["undo", "redo"]) {
  on(step, (where) => {
    const { field, text, ...place } = where;
    if (field) setDraft(field, step === "undo" && text ? { text, where: place } : null);
    if (Object.hasOwn(screens, place.screen)) go(place);
    paintFields();
  });
}
addEventListener("hashchange", () => screen && go({ screen: location.hash.slice(1) }));
addEventListener("focus", () => look(true));

addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (
    !screen ||
    event.defaultPrevented ||
    key === "Tab" ||
    (target.matches("select") && !event.ctrlKey && !event.metaKey)
  )
    return;
  if (!target.dataset.typed && dispatch(event, { "Ctrl+Z": undo, "Ctrl+Shift+Z": redo, "Ctrl+Y": redo })) return;
  if (target.matches("a, button, [type=checkbox]") && (key === "Enter" || key === " "))
    return event.repeat && event.preventDefault();
  if (!isTyping(target) || screen.element.contains(target)) screen.keydown?.(event);
});
// As in a field, Ctrl+Z belongs to an input from when it is typed in until that is entered or it is left.
addEventListener(
  "input",
  ({ target }) => target.matches("input") && isTyping(target) && (target.dataset.typed = "yes"),
  true,
);
addEventListener("keydown", ({ target, key }) => key === "Enter" && delete target.dataset.typed, true);
addEventListener("focusout", ({ target }) => delete target.dataset?.typed);

// A double click is one click, as the second might land on whatever took the first one's place.
addEventListener(
  "click",
  (event) => {
    const pressed = event.target.closest("button, nav a, [type=checkbox]");
    if (!pressed || !event.detail) return;
    if (event.detail > 1 && pressed.matches("button:not([data-repeats])")) {
      event.preventDefault();
      event.stopPropagation();
      screen?.focus(); // at once, or an Enter that is already on its way would press the button
    }
    setTimeout(() => [pressed, document.body].includes(document.activeElement) && screen?.focus());
  },
  true,
);

$("undo").onclick = undo;
$("redo").onclick = redo;
$("add").onclick = () => choose(add, true);
$("kind").onchange = ({ target }) => change("choose_kind", { kind: target.value });
acceptDrops((uploads) => (screen?.take && uploads.length === 1 ? screen.take(uploads) : add(uploads)));
look(true);
