// Which view is shown, and what works in all of them.

import { post } from "./api.js";
import * as photo from "./crops.js";
import { $, notify, onFiles, showEmpty } from "./dom.js";
import * as glyphs from "./glyphs.js";
import * as lines from "./lines.js";
import "./pad.js";
import * as regions from "./regions.js";
import { announce, change, events, state } from "./state.js";
import "./status.js";
import { addImages, onDrop } from "./uploads.js";

const SECTIONS = { glyphs, lines, photo, regions };
const VIEWS = {
  glyph: { groups: "glyphs", guesses: "glyphs", taught: "glyphs", photo: "photo", regions: "regions" },
  line: { useful: "lines", pages: "lines", taught: "lines", regions: "regions" },
};

let shown;

function route() {
  const views = VIEWS[state.kind], wanted = location.hash.slice(1);
  const view = Object.hasOwn(views, wanted) ? wanted : Object.keys(views)[0];
  document.body.dataset.kind = state.kind;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = String(link.hash === `#${view}`);
  showEmpty();
  for (const [id, section] of Object.entries(SECTIONS)) {
    $(id).hidden = id !== views[view];
    section.open($(id).hidden ? null : view);
  }
  shown = SECTIONS[views[view]];
}

function undo() {
  change(async () => {
    notify(`Undone: ${await post("api/undo")}`);
    announce("undone");
  });
}

// In a box that has been typed in, Ctrl+Z is the browser's.
addEventListener("input", ({ target }) => (target.typedIn = true));
addEventListener("change", ({ target }) => (target.typedIn = false));
addEventListener("keydown", (event) => {
  const { ctrlKey, metaKey, shiftKey, key, target } = event;
  if (!(ctrlKey || metaKey) || shiftKey || key.toLowerCase() !== "z" || (target.typedIn && target.value)) return;
  event.preventDefault();
  undo();
});

$("undo").onclick = undo;
$("kind").onchange = ({ target: { value: kind } }) => change(() => post("api/kind", { kind }));
onFiles($("add"), $("files"), addImages);
onDrop((files) => (shown.take ?? addImages)(files));
addEventListener("hashchange", route);
events.addEventListener("status", () => document.body.dataset.kind !== state.kind && route());
change(() => post("api/refresh"));
