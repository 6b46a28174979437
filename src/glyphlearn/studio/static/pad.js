// The drawing pad, which is read as it is drawn on.

import { $, focus } from "./dom.js";
import { notify } from "./notice.js";
import { Upload, change } from "./save.js";
import { ask, emit, on, state } from "./server.js";
import { labelName, percent } from "./words.js";

const canvas = $("pad");
const label = $("pad-label");
const pen = canvas.getContext("2d");
Object.assign(pen, { lineWidth: 12, lineCap: "round", lineJoin: "round", fillStyle: "#fff" });

let inked = false;
let last = null;
let reading = false;
let stale = false;
let text = null; // what it was read as, unless it was refused

const drawing = () => new Promise((resolve) => canvas.toBlob(resolve));

function show(result) {
  text = result?.status === "read" ? result.text : null;
  $("live").textContent = text ? labelName(text) : result ? "?" : "";
  label.placeholder = text ?? "Label";
  const idle = state.model ? "Draw, and it is read at once" : "Draw a glyph, and give it a label";
  const refusal = result?.guess ? `Not read. It is most like ${labelName(result.guess)}` : "Not read";
  $("live-note").textContent = text ? `${percent(result.confidence)} sure` : result ? refusal : idle;
}

/** One request at a time, and another if the drawing has changed meanwhile. */
async function read() {
  if (!inked || !state.model) return show(null);
  if (reading) return (stale = true);
  [reading, stale] = [true, false];
  const result = await ask("read", await drawing()).catch(() => null);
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
  focus(label);
  label.select();
};
$("pad-form").onreset = () => {
  clear();
  emit("refocus");
};
$("pad-form").onsubmit = async (event) => {
  event.preventDefault();
  const typed = label.value.trim() || (!reading && text);
  if (!inked || !typed) return notify(inked ? "Type the drawing's label." : "Draw a glyph first.");
  const pixels = pen.getImageData(0, 0, canvas.width, canvas.height);
  const image = drawing();
  $("pad-form").reset();
  const upload = new Upload(await image, "drawing.png");
  if ((await change("add_drawing", { upload, label: typed }, { uploads: [upload] })) || inked) return;
  pen.putImageData(pixels, 0, 0);
  [inked, label.value] = [true, typed];
};
on("changed", read);
clear();
