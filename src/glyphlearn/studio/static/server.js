// Asking the server, and the state that it last told.

import { notify } from "./notice.js";

const BUSY = 250,
  IDLE = 1000; // milliseconds between looks at the state
const NOT_WRITTEN = 507;

export const state = { connected: true };
const events = new EventTarget();
export const emit = (type, detail) => events.dispatchEvent(new CustomEvent(type, { detail }));
export const on = (type, listener) => events.addEventListener(type, ({ detail }) => listener(detail));

let changes = 0; // that have been answered. What was asked before the last of them may be out of date.
let timer;

/** A failure that may pass is `passing`. Any other is a refusal, and would be one again. */
export async function request(path, body) {
  const json = body && !(body instanceof Blob);
  const headers = json ? { "Content-Type": "application/json" } : {};
  const response = await fetch(
    path,
    body && { method: "POST", headers, body: json ? JSON.stringify(body) : body },
  ).catch(() => null);
  if (response?.ok) return response;
  const detail = response ? (await response.json().catch(() => ({}))).detail : "the studio does not answer";
  const error = new Error(typeof detail === "string" ? detail : `the studio could not do that (${response.status})`);
  throw Object.assign(error, { status: response?.status, passing: !response || response.status === NOT_WRITTEN });
}

export async function ask(path, body) {
  return (await request(path, body)).json().catch(() => {
    throw Object.assign(new Error("the studio's answer was cut off"), { passing: true });
  });
}

export const pictureOf = (kind, key) => `api/picture/${kind}?key=${encodeURIComponent(key)}`;

/**
 * Return a function that asks for a view and shows it. One request runs at a time, and an answer is
 * dropped and asked for again if a change, or other `fields()`, have overtaken it.
 */
export function viewer(name, fields, show) {
  let running = null;
  let again = false;
  let refusal;
  async function run() {
    do {
      again = false;
      const before = changes;
      const asked = fields();
      if (!asked) return;
      const answer = await ask(`api/view/${name}`, asked).catch((error) => error);
      if (before !== changes || JSON.stringify(asked) !== JSON.stringify(fields())) again = true;
      else if (!(answer instanceof Error)) {
        refusal = null;
        show(answer);
      } else if (!answer.passing && !again && refusal !== answer.message)
        notify((refusal = answer.message), { bad: true });
    } while (again);
  }
  return () => {
    again = true;
    running ??= run().finally(() => (running = null));
    return running;
  };
}

function take(told) {
  const changed = told.version !== state.version || !state.connected || !told.work !== !state.work;
  Object.assign(state, told, { connected: true });
  emit("state");
  if (changed) emit("changed");
  clearTimeout(timer);
  timer = setTimeout(look, state.work ? BUSY : IDLE);
}

export function takeChanged(told) {
  changes += 1;
  take(told);
}

/** With `afresh`, the server first looks for what was changed by hand, and retries what failed. */
export async function look(afresh) {
  const before = changes;
  const told = await (afresh ? ask("api/refresh", {}) : ask("api/state")).catch(() => null);
  if (before !== changes) return;
  if (told) return take(told);
  state.connected = false;
  emit("state");
  clearTimeout(timer);
  timer = setTimeout(look, IDLE);
}
