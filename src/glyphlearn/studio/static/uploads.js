// Choosing and dropping files.

import { h } from "./dom.js";
import { notify } from "./notice.js";
import { Upload, change } from "./save.js";

const chooser = h("input", { type: "file", id: "files", hidden: true });
document.body.append(chooser);

/** Ask for files, and hand them to `take` as uploads. */
export function choose(take, multiple = false) {
  Object.assign(chooser, {
    multiple,
    value: "",
    onchange: () => chooser.files.length && take([...chooser.files].map((file) => new Upload(file))),
  });
  chooser.click();
}

export const add = (uploads) => change("add", { uploads }, { uploads });

async function filesUnder(entry) {
  if (entry.isFile) return [new Upload(await new Promise((...settle) => entry.file(...settle)), entry.fullPath)];
  const reader = entry.createReader();
  const found = [];
  // A folder is read in batches, until one is empty.
  for (let batch; (batch = await new Promise((...settle) => reader.readEntries(...settle))).length;) {
    for (const part of await Promise.all(batch.map(filesUnder))) for (const upload of part) found.push(upload);
  }
  return found;
}

export function acceptDrops(take) {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragstart", (event) => event.target.matches?.("img") && event.preventDefault());
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  });
  addEventListener("dragleave", ({ relatedTarget }) => relatedTarget || document.body.classList.remove("dropping"));
  addEventListener("drop", async (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.remove("dropping");
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    try {
      const found = items.map((item) =>
        item.webkitGetAsEntry() ? filesUnder(item.webkitGetAsEntry()) : new Upload(item.getAsFile()),
      );
      const uploads = (await Promise.all(found)).flat();
      if (uploads.length) take(uploads);
      else notify("There are no files in what was dropped.", { bad: true });
    } catch (error) {
      notify(`Nothing was added, as what was dropped cannot be read: ${error.message}`, { bad: true });
    }
  });
}
