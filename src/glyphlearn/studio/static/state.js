// What the server says of the folder, and the changes on their way to it.

import { get } from "./api.js";
import { notify } from "./dom.js";

const BUSY_POLL = 150, IDLE_POLL = 1500; // milliseconds

export const state = {};
/** Fires "status" at each answer, "changed" when there is more to see, and "undone". */
export const events = new EventTarget();
export const announce = (name) => events.dispatchEvent(new Event(name));

let queue = Promise.resolve(), unsent = 0, begun = 0, timer;

/** Changes go one at a time, in order, so that the page need not wait for any. Gives whether it worked. */
export function change(send) {
  unsent++;
  begun++;
  queue = queue
    .then(send)
    .then(() => true, (error) => (notify(error.message, true), false))
    .finally(() => --unsent || poll(true));
  return queue;
}

/** The answer to a question, or null if it failed or a change may have overtaken it. */
export async function current(ask) {
  const before = begun;
  const answer = unsent ? null : await ask().catch(() => null);
  return before === begun ? answer : null;
}

export async function poll(changed = false) {
  const { version } = state;
  Object.assign(state, await get("api/state").then((next) => ({ ...next, lost: false }), () => ({ lost: true })));
  clearTimeout(timer);
  timer = setTimeout(poll, state.work && !state.lost ? BUSY_POLL : IDLE_POLL);
  if (!state.kind) return;
  announce("status");
  if (changed || state.version !== version) announce("changed");
}

addEventListener("beforeunload", (event) => unsent && event.preventDefault());
