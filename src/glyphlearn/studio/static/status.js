// The header, the footer and the side: what is saved, and how the model stands.

import { $, h, setText } from "./dom.js";
import { drafts, paintFields, setDraft } from "./field.js";
import { notify } from "./notice.js";
import { outbox, tellStuck } from "./save.js";
import { emit, look, on, state } from "./server.js";
import { counted, percent, sentence } from "./words.js";

const unsaved = () => [...drafts.entries()].filter(([, draft]) => !draft.saving);

function say(element, [text, tone = ""]) {
  setText(element, text);
  element.dataset.tone = tone;
}

function saving() {
  if (outbox.stuck) return [`${counted(outbox.changes.length, "change")} not saved`, "bad"];
  if (outbox.changes.length) return ["Saving…", "busy"];
  if (unsaved().length) return [`${counted(unsaved().length, "text")} not saved`, "warn"];
  return ["All saved", "good"];
}

function learning() {
  if (!state.connected) return ["The studio does not answer", "bad"];
  if (state.failure) return ["Model not up to date", "bad"];
  if (state.work) return [`${state.work[0]}${state.work[1] % 1 ? ` ${percent(state.work[1])}` : "…"}`, "busy"];
  if (outbox.changes.length) return ["The model waits", "busy"];
  const problems = state.problems.length ? ` · ${counted(state.problems.length, "problem")}` : "";
  if (state.model) return [`Model up to date${problems}`, problems ? "warn" : "good"];
  return [`${state.kind === "line" ? "Starter's guesses" : "No model yet"}${problems}`, problems ? "warn" : ""];
}

function showScore() {
  const { scores, doubt, leftOut } = state;
  const most = Math.max(...scores.map(([, score]) => score), 0.01);
  const points = scores.map(([, score], place) => [
    (240 * place) / Math.max(scores.length - 1, 1),
    40 - (40 * score) / most,
  ]);
  setText($("score"), state.model && scores.length ? percent(scores.at(-1)[1], 1) : "–");
  $("curve").toggleAttribute("hidden", scores.length < 2);
  $("curve").firstElementChild.setAttribute("points", points.join(" "));
  for (const [axis, place] of [
    ["cx", 0],
    ["cy", 1],
  ])
    $("curve").lastElementChild.setAttribute(axis, points.at(-1)?.[place] ?? 0);
  const notes = [
    doubt !== null && `${percent(doubt, 1)} by the guesses' confidence`,
    leftOut !== null && `${percent(leftOut, 1)} on examples left out`,
  ];
  setText(
    $("score-note"),
    state.model && scores.length ? notes.filter(Boolean).join("\n") : "It is known once a few examples are taught.",
  );
}

let problems = "";
let failure = null;

function show() {
  say($("saved"), saving());
  say($("stage"), learning());
  if (!state.kind) return;
  $("kind").value = state.kind;
  for (const step of ["undo", "redo"]) {
    $(step).disabled = !state[step];
    $(step).title = state[step]
      ? `${sentence(step)}: ${state[step]} (${step === "undo" ? "Ctrl+Z" : "Ctrl+Shift+Z"})`
      : "";
  }
  for (const count of ["taught", "waiting", "sure"]) setText($(`${count}-count`), state[count].toLocaleString("en"));
  setText($("folder"), state.folder);
  $("drawing").hidden = state.kind !== "glyph";
  showScore();
  const listed = [state.failure, ...state.problems].filter(Boolean);
  if (problems !== (problems = listed.join()))
    $("problems").replaceChildren(...listed.map((text) => h("li", {}, text)));
  if (failure !== (failure = state.failure) && failure) tellFailure();
}

function tellFailure() {
  notify(`${state.failure}. Your labels are saved, and the model file is as it was.`, {
    bad: true,
    actions: { "Try again": () => look(true) },
  });
}

function discardDrafts() {
  for (const [key] of unsaved()) setDraft(key, null);
  paintFields();
  notify("The unsaved texts were discarded.");
}

$("saved").onclick = () => {
  if (outbox.stuck) return tellStuck();
  if (!unsaved().length) return notify("Everything that you have entered is in the folder.");
  emit("go", unsaved()[0][1].where);
  notify("Enter saves a text, and Escape gives it up.", { actions: { "Discard all": discardDrafts } });
};
$("unfold").onclick = () => document.body.classList.toggle("side-open");
$("stage").onclick = () => (state.failure ? tellFailure() : $("unfold").click());
addEventListener("beforeunload", (event) => (outbox.changes.length || drafts.size) && event.preventDefault());
for (const type of ["state", "outbox", "drafts"]) on(type, show);
