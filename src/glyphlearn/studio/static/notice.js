// The one way to tell the user something. Trouble has a place of its own, so that good news cannot cover it.

import { $, button, h } from "./dom.js";
import { sentence } from "./words.js";

const TIME_TO_READ = 6000; // milliseconds, after which trouble gives way to the next notice

let troubledAt = 0;

/** `actions` are buttons, by their text. */
export function notify(text, { bad = false, actions = {} } = {}) {
  const place = $(bad ? "alert" : "notice");
  const buttons = Object.entries(bad ? { ...actions, Close: () => {} } : actions).map(([name, act]) =>
    button(
      name,
      () => {
        bad && calm();
        act();
      },
      { className: "link" },
    ),
  );
  place.replaceChildren(h("span", { title: text }, sentence(text)), ...buttons);
  place.hidden = false;
  if (bad) {
    troubledAt = performance.now();
    $("notice").replaceChildren();
  } else if (performance.now() - troubledAt > TIME_TO_READ) calm();
}

export function calm() {
  $("alert").hidden = true;
}
