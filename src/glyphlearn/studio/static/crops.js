// Boxing glyphs on a photo.

import { post, upload } from "./api.js";
import { Boxes } from "./boxes.js";
import { $, onFiles, showEmpty } from "./dom.js";
import { change, events } from "./state.js";

let photo = null, cut = [];

const boxes = new Boxes($("photo-boxes"), (box) => {
  const label = $("crop-label").value.trim();
  $("crop-label").select();
  change(async () => {
    await post("api/crop", { photo, box, label });
    cut.push({ box, name: label });
    show();
  });
});

function show() {
  if ($("photo").hidden) return;
  boxes.show(photo, cut);
  showEmpty(!photo && "Drop a photo here", "Then drag a box around each glyph that you want to teach.");
}

export const open = show;

export function take([file]) {
  change(async () => {
    [photo, cut] = [await upload("api/photo", { name: file.name }, file), []];
    show();
  });
}

onFiles($("choose-photo"), $("photo-file"), take);
events.addEventListener("undone", () => {
  if (!$("photo").hidden && !cut.pop()) photo = null;
  show();
});
