// The header's progress, and the cards about the model and the folder.

import { $, make, percent } from "./dom.js";
import { events, state } from "./state.js";

events.addEventListener("status", () => {
  const [stage, done] = state.work ?? [state.model ? "Model up to date" : ""];
  $("stage").textContent = state.lost ? "The server does not answer" : stage;
  $("stage").className = state.lost ? "bad" : "";
  Object.assign($("progress"), { hidden: !state.work || state.lost, value: done ?? 0 });
  Object.assign($("undo"), { disabled: !state.undo, title: state.undo ? `Undo: ${state.undo}` : "" });
});

events.addEventListener("changed", () => {
  showScores(state.scores);
  for (const key of ["taught", "waiting", "sure"]) $(`${key}-count`).textContent = state[key].toLocaleString("en");
  $("labels").replaceChildren(
    ...state.labels.map(([label, count]) => make("li", {}, make("bdi", {}, label), make("small", {}, `×${count}`))),
  );
  $("known").replaceChildren(...state.labels.filter(([label]) => label.length > 1).map(([value]) => make("option", { value })));
  $("folder").textContent = state.folder;
  $("kind").value = state.kind;
  $("problems").replaceChildren(...state.problems.map((problem) => make("li", {}, problem)));
});

function showScores(scores) {
  const lines = state.kind === "line", known = scores.length > 0;
  $("score").textContent = known ? percent(scores.at(-1)[1], 1) : "–";
  const estimates = [
    state.doubt !== null && `${percent(state.doubt, 1)} by the guesses' confidence`,
    state.leftOut !== null && `${percent(state.leftOut, 1)} on examples left out`,
  ].filter(Boolean);
  $("score-note").textContent = known ? `Of ${lines ? "characters" : "glyphs"}: ${estimates.join("; ")}.` : "Not known until more is taught.";
  $("curve").toggleAttribute("hidden", scores.length < 2);
  if (scores.length < 2) return;
  const first = scores[0][0], span = scores.at(-1)[0] - first, worst = Math.max(0.01, ...scores.map(([, error]) => error));
  const points = scores.map(([count, error]) => [(240 * (count - first)) / span, 40 * (1 - error / worst)]);
  const [line, dot] = $("curve").children;
  line.setAttribute("points", points.join(" "));
  dot.setAttribute("cx", points.at(-1)[0]);
  dot.setAttribute("cy", points.at(-1)[1]);
}
