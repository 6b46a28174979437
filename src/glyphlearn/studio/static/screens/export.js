// Downloading the text of a page or of the whole book.

import { button, h } from "../dom.js";
import { drafts } from "../field.js";
import { notify } from "../notice.js";
import { outbox } from "../save.js";
import { on, request } from "../server.js";
import { counted } from "../words.js";

const FORMS = { text: "Text", alto: "ALTO", page: "PAGE", pdf: "Searchable PDF" };
const KEEP = 60_000; // milliseconds, for the browser to start the download

const caughtUp = [];
on("outbox", () => (outbox.stuck || !outbox.changes.length) && caughtUp.splice(0).forEach((resolve) => resolve()));

/** Return a button and its menu. `page()` is the key of the page that is shown. */
export function exportMenu(page) {
  const column = (title, scope, fields) =>
    h(
      "div",
      {},
      h("h3", {}, title),
      Object.entries(FORMS).map(([form, name]) =>
        button(
          name,
          () => {
            menu.hidePopover();
            download({ form, ...fields() });
          },
          { className: "quiet", value: `${scope} ${form}` },
        ),
      ),
    );
  const menu = h(
    "div.menu",
    { popover: "auto" },
    column("This page", "page", () => ({ page: page() })),
    column("All pages", "all", () => ({})),
  );
  return [h("button", { id: "export", popoverTargetElement: menu }, "Export…"), menu];
}

async function download(query) {
  if (outbox.changes.length && !outbox.stuck) await new Promise((resolve) => caughtUp.push(resolve));
  notify("Exporting…");
  try {
    const response = await request(`api/export?${new URLSearchParams(query)}`);
    const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEEP);
    notify(
      `Exported ${name}${drafts.size ? `, without the ${counted(drafts.size, "text")} that you have not saved` : ""}`,
      { bad: drafts.size > 0 },
    );
  } catch (error) {
    notify(`Nothing was exported: ${error.message}`, { bad: true });
  }
}
