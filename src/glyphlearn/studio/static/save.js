// The one way to change the folder, and to undo and redo. Changes wait in an outbox and are sent in order.
// One that cannot be delivered or written stays there, and is sent again until it is saved or given up.

import { calm, notify } from "./notice.js";
import { ask, emit, look, state, takeChanged } from "./server.js";
import { counted } from "./words.js";

const RETRY = 2000; // milliseconds
const PART = 2 ** 24; // bytes of a file that are sent at once
const AT_ONCE = 4; // files
const BLOCKED = 409;
const DONE = { undo: "Undone", redo: "Redone" };

/** `stuck` says why the first change has not been saved, if it has been tried. */
export const outbox = { changes: [], stuck: null };

let sending = false;
let timer;

const newId = () => crypto.randomUUID().replaceAll("-", "");

/** Stands for a file among a change's fields. Pass it among the change's `uploads` too. */
export class Upload {
  ticket = newId();
  sent = false;

  constructor(blob, path = blob.name) {
    Object.assign(this, { blob, path });
  }

  toJSON() {
    return [this.ticket, this.path];
  }
}

/**
 * Resolves to whether the change was saved. `where` is what undoing it should bring back: the `screen`,
 * whatever that needs to find the row, and the `text` that was typed into the `field`.
 */
export function change(action, fields = {}, { where = { screen: location.hash.slice(1) }, uploads = [] } = {}) {
  return new Promise((resolve) => {
    outbox.changes.push({ action, fields: { ...fields, id: newId(), where }, uploads, resolve });
    emit("outbox");
    send();
  });
}

export const undo = () => change("undo");
export const redo = () => change("redo");

export async function send() {
  if (sending) return;
  clearTimeout(timer);
  sending = true;
  while (outbox.changes.length && (await tried(outbox.changes[0])));
  sending = false;
  if (outbox.changes.length) timer = setTimeout(send, RETRY);
}

export function tellStuck() {
  const waiting = `${counted(outbox.changes.length, "change")} could not be saved yet: ${outbox.stuck}.`;
  notify(`${waiting} Keep this page open, and it goes on trying.`, {
    bad: true,
    actions: { "Try now": send, "Give up": giveUp },
  });
}

/** Send a change, and return whether that settled it. */
async function tried(first) {
  const { action, fields } = first;
  if (action in DONE) fields.step ??= state.step;
  try {
    await sendFiles(first.uploads);
    const answer = await ask(`api/change/${action}`, fields);
    if (outbox.stuck) calm();
    const actions = action === "undo" ? { Redo: redo } : { Undo: undo };
    if (answer.changed) notify(`${DONE[action] ?? "Saved"}: ${answer.what}`, { actions, bad: answer.warns });
    else notify(answer.what, { bad: answer.warns });
    settle(first, true);
    takeChanged(answer.state);
    if (action in DONE && answer.where) emit(action, answer.where);
  } catch (error) {
    if (error.passing) {
      outbox.stuck = error.message;
      if (first.told !== (first.told = `${outbox.changes.length} ${error.message}`)) tellStuck();
      emit("outbox");
      return false;
    }
    const rest =
      error.status === BLOCKED && action === "undo"
        ? { "Undo what is left of it": () => change("undo", { force: true }) }
        : {};
    notify(action in DONE ? error.message : `Not saved: ${error.message}`, { bad: true, actions: rest });
    settle(first, false);
    await look(true);
  }
  return true;
}

function settle(first, saved) {
  outbox.changes = outbox.changes.filter((each) => each !== first);
  outbox.stuck = null;
  first.resolve(saved);
  emit("outbox");
}

function giveUp() {
  const { changes } = outbox;
  notify(`Gave up ${counted(changes.length, "change")}.`);
  for (const each of changes) settle(each, false);
  look(true);
}

async function sendFiles(uploads) {
  const left = uploads.filter((upload) => !upload.sent);
  async function work() {
    for (let upload; (upload = left.shift()); upload.sent = true) {
      const { blob, ticket, path } = upload;
      for (let offset = 0; !offset || offset < blob.size; offset += PART) {
        const done = uploads.length > 1 ? `file ${uploads.length - left.length} of ${uploads.length}` : path;
        if (!outbox.stuck) notify(`Sending ${done}${offset ? `, ${Math.round((100 * offset) / blob.size)}%` : ""}…`);
        // Read first, or a file that has gone would look like a server that does not answer.
        const part = await blob
          .slice(offset, offset + PART)
          .arrayBuffer()
          .catch(() => null);
        if (!part) throw new Error(`${path} can no longer be read`);
        await ask(`api/upload/${ticket}?offset=${offset}`, new Blob([part]));
      }
    }
  }
  const failed = (await Promise.allSettled(Array.from({ length: AT_ONCE }, work))).find(({ reason }) => reason);
  if (failed) throw failed.reason;
}
