// The drawing pad, which is read as it is drawn on.

import { upload } from "./api.js";
import { $, notify, percent } from "./dom.js";
import { change, events, state } from "./state.js";

const canvas = $("pad"), pen = canvas.getContext("2d");
Object.assign(pen, { lineWidth: 14, lineCap: "round", lineJoin: "round", fillStyle: "#fff" });

let inked = false, last = null, reading = false, stale = false, guess = null;

const drawing = () => new Promise((resolve) => canvas.toBlob(resolve));

function show(result) {
  guess = result?.guess;
  $("live").textContent = guess ?? "";
  $("pad-label").placeholder = guess ?? "Label";
  const refused = { unknown: "like nothing taught", ambiguous: "two labels fit" }[result?.status];
  const idle = state.model ? "Draw, and it is read at once" : "Draw a glyph, and give it a label";
  $("live-note").textContent = guess ? `${percent(result.confidence)} sure${refused ? `: ${refused}` : ""}` : idle;
}

/** One request at a time, and another if the drawing has changed meanwhile. */
async function read() {
  if (!inked || !state.model) return show(null);
  if (reading) return (stale = true);
  [reading, stale] = [true, false];
  const result = await upload("read", {}, await drawing()).catch(() => null);
  reading = false;
  show(inked ? result : null);
  if (stale) read();
}

function stroke({ offsetX, offsetY }) {
  pen.beginPath();
  pen.moveTo(...(last ?? [offsetX, offsetY]));
  pen.lineTo(...(last = [offsetX, offsetY]));
  pen.stroke();
  inked = true;
  read();
}

function clear() {
  pen.fillRect(0, 0, canvas.width, canvas.height);
  inked = false;
  show(null);
}

canvas.onpointerdown = (event) => {
  event.preventDefault();
  canvas.setPointerCapture(event.pointerId);
  stroke(event);
};
canvas.onpointermove = (event) => last && stroke(event);
canvas.onlostpointercapture = () => {
  last = null;
  $("pad-label").select();
  $("pad-label").focus();
};
$("pad-form").onreset = clear;
$("pad-form").onsubmit = async (event) => {
  event.preventDefault();
  const label = $("pad-label").value.trim() || guess;
  if (!inked || !label) return notify(inked ? "Type the drawing's label." : "Draw a glyph first.");
  const image = drawing();
  if (await change(async () => upload("api/drawing", { label }, await image))) $("pad-form").reset();
};
events.addEventListener("changed", read);
clear();
