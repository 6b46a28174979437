// Adding images, by a button or by dropping files and folders.

import { post, upload } from "./api.js";
import { notify } from "./dom.js";
import { change } from "./state.js";

export function addImages(files) {
  change(async () => {
    const tickets = [];
    for (const [done, file] of files.entries()) {
      notify(`Adding ${done + 1} of ${files.length}…`);
      await upload("api/upload", { name: file.name }, file).then(
        (ticket) => tickets.push(ticket),
        (error) => notify(error.message.startsWith(file.name) ? error.message : `${file.name}: ${error.message}`, true),
      );
    }
    await post("api/add", { tickets });
    notify(`Added ${tickets.length} of ${files.length}.`);
  });
}

export function onDrop(take) {
  const hover = (on) => document.body.classList.toggle("dropping", on);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    hover(true);
  });
  addEventListener("dragleave", (event) => event.relatedTarget || hover(false));
  addEventListener("drop", async (event) => {
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    if (!items.length) return;
    event.preventDefault();
    hover(false);
    const found = await Promise.all(items.map((item) => (item.webkitGetAsEntry() ? filesIn(item.webkitGetAsEntry()) : item.getAsFile())));
    if (found.flat().length) take(found.flat());
  });
}

async function filesIn(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return [await new Promise(entry.file.bind(entry))];
  const reader = entry.createReader(), files = [];
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length; ) {
    files.push(...(await Promise.all(some.map(filesIn))).flat());
  }
  return files;
}
