"""Beam search for the likeliest path through a confusion network that the constraints allow."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn.constraints.automata import Automaton
from glyphlearn.lines.confusion import BLANK, FAINTEST, REJECT, ConfusionNetwork
from glyphlearn.lines.language_model import LanguageModel
from glyphlearn.text import SPACE

BEAM, CONSTRAINED_BEAM = 8, 64
NARROWEST = 16.0  # of log probability: paths this far behind the best are dropped
LEAST_BLANK = 1e-6  # any slot may be passed over at this cost, so that a mismatch can be told from no path
# Two symbols nearer than this share of their usual distance are more likely one character, read twice.
CROWDED, CROWDING_COST, MOST_CROWDING_COST = 0.65, 20.0, 5.0

_ANYTHING = Automaton(*np.zeros((3, 0), np.int32), np.ones(1, bool))  # type: ignore[call-arg]
# A path's state: its last two symbols, both automata's states, whether it may end, and its last slot.
_LAST, _EARLIER, _FIRST, _SECOND, _COMPLETE, _SLOT = range(6)


def search(
    slots: ConfusionNetwork,
    language: LanguageModel,
    allowed: NDArray[np.bool_],
    automata: Sequence[Automaton] = (),
) -> NDArray | None:
    """Return the symbol chosen in each slot, or BLANK. Return None if nothing that is `allowed` fits.

    Up to two automata must both accept the text, which has no space at its ends and none doubled.
    """
    # Ink of the reject class must stay in the text as some character: those that it is least unlike.
    usable = np.delete(slots.probabilities, REJECT, axis=1)
    usable[:, 1:BLANK] *= allowed[1:]
    if len(odd := np.flatnonzero(slots.probabilities[:, REJECT] > FAINTEST)):
        like = (usable[odd, 1:BLANK] + 1e-30) * allowed[1:]
        shares = 0.02 * like / (like.sum(axis=1, keepdims=True) + 1e-30)
        shares[np.arange(len(odd)), like.argmax(axis=1)] += 0.98 * allowed[1:].any()
        usable[odd, 1:BLANK] += slots.probabilities[odd, REJECT, None] * shares
    first, second = map(tuple, (*automata, _ANYTHING, _ANYTHING)[:2])
    choices, beam = np.empty(len(usable), np.int64), CONSTRAINED_BEAM if automata else BEAM
    if not _search(
        usable, slots.columns, bool(allowed[SPACE]), tuple(language), first, second, beam, choices
    ):
        return None
    taken = np.flatnonzero(choices != BLANK)
    if len(taken) and choices[taken[-1]] == SPACE:
        choices[taken[-1]] = BLANK
    return choices


def in_context(slots: ConfusionNetwork, choices: NDArray, language: LanguageModel) -> ConfusionNetwork:
    """Return the slots with each entry weighed by the language model, given the other slots' choices."""
    probabilities = slots.probabilities.copy()
    _weigh_entries(probabilities, slots.columns, choices, tuple(language))
    return ConfusionNetwork(probabilities / probabilities.sum(axis=1, keepdims=True), slots.columns)


def accepts(automaton: Automaton, symbols: list[int]) -> bool:
    state = 0
    for symbol in symbols:
        if (state := _follow(tuple(automaton), state, symbol)) < 0:
            return False
    return bool(automaton.accepting[state])


@kernel
def _follow(automaton: tuple, state: int, symbol: int) -> int:
    """Return the next state, or -1. An automaton with no edges listed at all accepts anything."""
    starts, symbols, targets, _ = automaton
    if len(starts) == 0:
        return 0
    low, high = starts[state], starts[state + 1]
    while low < high:
        middle = (low + high) // 2
        if symbols[middle] == symbol:
            return targets[middle]
        low, high = (middle + 1, high) if symbols[middle] < symbol else (low, middle)
    return -1


@kernel
def _language_score(language: tuple, state: NDArray, symbol: int, apart: float) -> float:
    """Return the log odds of `symbol` after a path's last two, if it stands `apart` pixels from the last."""
    classes, rows, scores, half_widths = language
    last = state[_LAST]
    score = scores[rows[classes[state[_EARLIER]], classes[last]], classes[symbol]]
    if last != SPACE and symbol != SPACE and half_widths[last] * half_widths[symbol] > 0:
        crowding = CROWDED - apart / (half_widths[last] + half_widths[symbol])
        score -= min(CROWDING_COST * max(crowding, 0), MOST_CROWDING_COST)
    return score


@kernel
def _weigh_entries(probabilities: NDArray, columns: NDArray, choices: NDArray, language: tuple) -> None:
    """Scale each entry by the odds of the three trigrams that it would be in."""
    count, blank = len(choices), probabilities.shape[1] - 1
    before, state = np.zeros(6, np.int64), np.zeros(6, np.int64)
    for t in range(count):
        chosen = blank if choices[t] == BLANK else choices[t]
        for entry in range(blank + 1):
            if entry == blank - 1 or probabilities[t, entry] <= 0:  # a reject counts as the chosen entry does
                continue
            score, added = 0.0, 0
            state[_LAST], state[_EARLIER], state[_SLOT] = before[_LAST], before[_EARLIER], before[_SLOT]
            for u in range(t, count + 1):
                symbol = (
                    (BLANK if entry == blank else entry) if u == t else choices[u] if u < count else SPACE
                )
                added += u > t and symbol != BLANK
                if symbol != BLANK and (symbol != SPACE or state[_LAST] != SPACE):
                    score += _language_score(
                        language, state, symbol, columns[min(u, count - 1)] - columns[state[_SLOT]]
                    )
                    state[_LAST], state[_EARLIER], state[_SLOT] = symbol, state[_LAST], min(u, count - 1)
                if added == 2:
                    break
            probabilities[t, entry] *= np.exp(score)
            if entry == chosen:
                probabilities[t, REJECT] *= np.exp(score)
        if chosen != blank:
            before[_LAST], before[_EARLIER], before[_SLOT] = chosen, before[_LAST], t


@kernel
def _keep(states: NDArray, scores: NDArray, state: NDArray, score: float) -> int:
    """Put a path in the beam, in place of a worse one in its state or of the worst. Return where, or -1."""
    place = 0
    for other in range(len(scores)):
        same = scores[other] > -1e29
        for part in range(_SLOT):
            same = same and states[other, part] == state[part]
        if same or scores[other] < scores[place]:
            place = other
        if same:
            break
    if score <= scores[place]:
        return -1
    scores[place] = score
    for part in range(len(state)):
        states[place, part] = state[part]
    return place


@kernel
def _search(
    probabilities: NDArray,
    columns: NDArray,
    spaces: bool,
    language: tuple,
    first: tuple,
    second: tuple,
    beam: int,
    choices: NDArray,
) -> bool:
    """Write the best path's choice in each slot, and return whether there is a path."""
    count, blank = len(probabilities), probabilities.shape[1] - 1
    states, scores = np.zeros((2, beam, 6), np.int64), np.zeros((count + 1, beam)) - 1e30
    back, state, best = np.zeros((count, beam, 2), np.int64), np.zeros(6, np.int64), 0.0
    states[0, 0, _COMPLETE], scores[0, 0] = first[3][0] and second[3][0], 0
    for t in range(count):
        slot, least, best = probabilities[t], best - NARROWEST, -1e30
        for symbol in range(blank + 1):
            for path in range(beam if slot[symbol] >= FAINTEST or symbol == blank else 0):
                if scores[t, path] < least:
                    continue
                old, added = states[t % 2, path], SPACE if symbol == blank else symbol
                one, two = _follow(first, old[_FIRST], added), _follow(second, old[_SECOND], added)
                possible = one >= 0 and two >= 0 and (added != SPACE or (spaces and old[_LAST] != SPACE))
                if symbol == blank:
                    # A gap where no space may stand is just blank, as at the ends and in a grouped number.
                    score = np.log(slot[blank] + slot[SPACE] * (0.02 if possible else 1) + LEAST_BLANK)
                    place = _keep(states[1 - t % 2], scores[t + 1], old, scores[t, path] + score)
                elif possible:
                    score = np.log(slot[symbol]) + _language_score(
                        language, old, symbol, columns[t] - columns[old[_SLOT]]
                    )
                    state[_LAST], state[_EARLIER], state[_SLOT] = symbol, old[_LAST], t
                    state[_FIRST], state[_SECOND] = one, two
                    state[_COMPLETE] = old[_COMPLETE] if symbol == SPACE else first[3][one] and second[3][two]
                    place = _keep(states[1 - t % 2], scores[t + 1], state, scores[t, path] + score)
                else:
                    continue
                if place >= 0:
                    back[t, place, 0], back[t, place, 1] = path, BLANK if symbol == blank else symbol
                    best = max(best, scores[t + 1, place])

    found, best = -1, -1e29
    for path in range(beam):
        old = states[count % 2, path]
        score = scores[count, path] + (old[_LAST] != SPACE) * _language_score(language, old, SPACE, 0.0)
        if old[_COMPLETE] and score > best:
            found, best = path, score
    for t in range(count - 1 if found >= 0 else -1, -1, -1):
        found, choices[t] = back[t, found, 0], back[t, found, 1]
    return found >= 0
