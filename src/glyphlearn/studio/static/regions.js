// Named boxes on a reference photo, saved as regions.json at each change.

import { address, get, post, upload } from "./api.js";
import { Boxes } from "./boxes.js";
import { $, make, onFiles, showEmpty } from "./dom.js";
import { change, events, state } from "./state.js";

const SIDES = ["Left", "Top", "Right", "Bottom"];

let file = { regions: [] };

const boxes = new Boxes($("region-boxes"), add);

export async function open(view) {
  if (!view) return;
  say("");
  await get("api/regions").then(
    (saved) => (file = { reference: file.reference, ...saved }),
    (error) => say(error.message, true),
  );
  show();
  tryOut();
}

export function take([photo]) {
  change(async () => {
    file.reference = await upload("api/photo", { name: photo.name }, photo);
    show();
    if (file.regions.length) save();
  });
}

function add(box) {
  let number = 1;
  while (file.regions.some(({ name }) => name === `field ${number}`)) number++;
  file.regions.push({ name: `field ${number}`, box });
  show();
  save();
  const name = $("region-rows").lastChild.querySelector("input");
  name.focus();
  name.select();
}

function say(words, bad = false) {
  Object.assign($("regions-status"), { textContent: words, className: bad ? "bad" : "note" });
}

function save() {
  boxes.show(file.reference, file.regions);
  const content = JSON.parse(JSON.stringify(file, (_, value) => (value === "" || value === null ? undefined : value)));
  change(() =>
    post("api/regions", content).then(
      () => (say(content.regions.length ? "Saved as regions.json" : ""), void tryOut()),
      (error) => say(`Not saved: ${error.message}`, true),
    ),
  );
}

/** Read the reference itself, so that a poor box or pattern shows. */
async function tryOut() {
  if (!state.model || !file.reference || !file.regions.length) return;
  const result = await fetch(address("api/photo", { name: file.reference }))
    .then(async (photo) => upload("read", { regions: true }, await photo.blob()))
    .catch((error) => say(`Saved, but not readable: ${error.message}`, true));
  $("region-rows").querySelectorAll("output").forEach((output, place) => {
    const line = result?.lines[place];
    output.textContent = !line ? "" : line.status === "read" ? line.text : `${line.guess} (${line.status})`;
  });
}

function show() {
  if ($("regions").hidden) return;
  boxes.show(file.reference, file.regions);
  $("add-region").disabled = !file.reference;
  $("region-table").hidden = !file.regions.length;
  $("region-rows").replaceChildren(...file.regions.map(row));
  if (file.reference && !file.regions.length) say("Drag a box around each field.");
  const advice = "Then drag a box around each field to read. Later photos are aligned with this one.";
  showEmpty(!file.reference && !file.regions.length && "Drop a reference photo here", advice);
}

function row(region) {
  const field = (owner, key, properties) =>
    make("input", {
      ...properties,
      value: owner[key] ?? "",
      spellcheck: false,
      onchange: ({ target }) => {
        owner[key] = target.type === "number" ? target.valueAsNumber : target.value;
        save();
      },
    });
  const remove = () => {
    file.regions.splice(file.regions.indexOf(region), 1);
    show();
    save();
  };
  const cells = [
    [field(region, "name", { ariaLabel: "Name" })],
    [field(region, "pattern", { ariaLabel: "Pattern", placeholder: "any, or such as \\d{5}" })],
    SIDES.map((side, place) => field(region.box, place, { ariaLabel: side, type: "number", min: 0 })),
    [make("output")],
    [make("button", { onclick: remove }, "Remove")],
  ];
  return make("tr", {}, ...cells.map((content) => make("td", {}, ...content)));
}

onFiles($("choose-reference"), $("reference-file"), take);
$("add-region").onclick = () => add([0.4, 0.4, 0.6, 0.6].map((share, side) => Math.round(share * boxes.size[side % 2])));
events.addEventListener("undone", () => {
  file.reference = null;
  open(!$("regions").hidden);
});
