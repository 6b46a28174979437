// Labelling glyphs by keyboard.

import { $, notify } from "./dom.js";
import { GlyphRow } from "./glyph-row.js";
import { Queue } from "./queue.js";
import { events, state } from "./state.js";

const UNKNOWN = "_unknown";
const TIME_TO_SEE = 400; // milliseconds. A guess that is newer is not what Enter was meant for.

const input = $("label"), oneKey = $("one-key");

const queue = new Queue(
  $("glyph-rows"),
  () => new GlyphRow(queue.view === "taught", (row) => (queue.pick(row), input.focus())),
  (view) => {
    if (view === "taught") return ["Nothing is taught yet", "Label a group or teach a drawing, and it appears here."];
    if (state.taught) return ["Every glyph has a label", "The model is in the folder, as model.glyph. Drop more images here to go on."];
    return ["Drop images of glyphs here", "One glyph to an image. You can also draw some on the right, or box them on a photo."];
  },
);

let settled = false; // whether the user has said how long labels are

export function open(view) {
  queue.open(view);
  if (!view) return;
  if (!settled) oneKey.checked = state.labels.every(([label]) => [...label].length === 1 || label === UNKNOWN);
  $("space-does").textContent = view === "taught" ? "choose an image" : "leave an image out";
  prompt();
}

function prompt() {
  input.placeholder = oneKey.checked ? "Press the key of the label" : "Type the label, then Enter";
  input.focus();
}

function send(path, fields) {
  const { row } = queue, names = row?.chosen;
  input.value = "";
  input.focus();
  if (!row) return;
  if (!names.length) return notify("Choose an image first, with a click or the arrow keys.");
  const done = names.length === row.data.images.length;
  if (!done) row.drop(names);
  queue.submit(path, { names, ...fields }, done);
}

const label = (text) => send("api/label", { label: text });
const remove = () => send("api/remove");

function accept() {
  const { row } = queue;
  if (input.value.trim()) label(input.value);
  else if (!row || row.taught) queue.move(1);
  else if (!row.data.guess) notify("There is no guess yet. Type the label.");
  else if (performance.now() - row.guessedAt < TIME_TO_SEE) notify("The guess has just changed. Press Enter again to accept it.");
  else label(row.data.guess);
}

const KEYS = {
  ArrowDown: () => queue.move(1),
  ArrowUp: () => queue.move(-1),
  ArrowRight: () => queue.row?.point(1),
  ArrowLeft: () => queue.row?.point(-1),
  " ": () => queue.row?.toggle(),
  Delete: remove,
};

input.onkeydown = (event) => {
  // A key that is held down must not label groups that nobody has seen.
  if (event.repeat && !input.value && !event.key.startsWith("Arrow")) return event.preventDefault();
  const action = event.altKey ? event.code === "KeyU" && (() => label(UNKNOWN)) : !input.value && KEYS[event.key];
  if (!action || event.isComposing) return;
  event.preventDefault();
  action();
};
for (const type of ["input", "compositionend"]) {
  input.addEventListener(type, (event) => oneKey.checked && !event.isComposing && input.value.trim() && label(input.value));
}
addEventListener("keydown", ({ target, key }) => queue.view && target === document.body && key !== "Tab" && input.focus());
events.addEventListener("undone", () => queue.view && input.focus());
oneKey.onchange = () => ((settled = true), prompt());
$("entry").onsubmit = (event) => (event.preventDefault(), accept());
$("refuse").onclick = () => label(UNKNOWN);
$("remove").onclick = remove;
