"""The likeliest text that the frames spell and the constraints allow: a beam search over CTC prefixes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn.constraints.automata import Automaton
from glyphlearn.lines.language_model import LanguageModel
from glyphlearn.text import SPACE

BEAM, CONSTRAINED_BEAM = 12, 64
FAINTEST = 1e-3  # a symbol less likely than this is plainly not there, whatever a constraint wants
PLAIN = 0.9  # and one likelier than this plainly is
MOST_TRIED = 12  # symbols at one frame
# Two symbols nearer than this share of their usual distance are more likely one character, read twice.
CROWDED, CROWDING_COST, MOST_CROWDING_COST = 0.65, 20.0, 5.0
NARROWEST = 1e-7  # of the best prefix's chance: less likely ones are dropped


class Reading(NamedTuple):
    """Symbols from left to right, with no space at either end, and the frame and chance of each.

    `junk` is the chance that each is something untaught. `whole` is the chance that nothing was passed
    over, and `forced` whether something plainly was.
    """

    symbols: NDArray
    frames: NDArray
    probabilities: NDArray
    junk: NDArray
    whole: float
    forced: bool

    @classmethod
    def empty(cls) -> "Reading":
        return cls(np.empty(0, int), np.empty(0, int), np.empty(0), np.empty(0), 1.0, False)


def search(
    probabilities: NDArray,
    language: LanguageModel,
    allowed: NDArray[np.bool_],
    automata: Sequence[Automaton] = (),
) -> Reading | None:
    """`probabilities` is (frames, symbols + 2): the alphabet's, junk and blank. None if nothing allowed fits.

    Up to two automata must both accept the text.
    """
    junk, usable = probabilities[:, -2], np.delete(probabilities, -2, axis=1).astype(np.float64)
    # Junk must be kept in the text as some character, so it goes to those that it is least unlike.
    for start, stop in np.flatnonzero(np.diff(np.r_[False, junk > 0.01, False])).reshape(-1, 2):
        like = (usable[start:stop, 1:-1].sum(axis=0) + 1e-30) * allowed[1:]
        usable[start:stop, 1:-1] += junk[start:stop, None] * (
            0.98 * (like == like.max()) + 0.02 * like / (like.sum() or 1)
        )
    usable[:, 1:-1] *= allowed[1:]
    none = np.zeros(0, np.int32)
    free = Automaton(none, none, none, np.ones(1, bool))
    first, second = (*automata, free, free)[:2]
    found = np.empty((len(probabilities), 2), np.int64)
    beam = CONSTRAINED_BEAM if automata else BEAM
    count = _search(usable, bool(allowed[SPACE]), *language, tuple(first), tuple(second), beam, found)
    if count < 0:
        return None
    symbols, frames = found[:count][::-1].T

    def could_be(at: int, symbol: int) -> bool:
        other = [*symbols[:at].tolist(), symbol, *symbols[at + 1 :].tolist()]
        return bool(allowed[symbol]) and all(_accepts(automaton, other) for automaton in automata)

    sure, strange = _probabilities_of(
        probabilities, symbols, frames, could_be if automata or not allowed[1:].all() else None
    )
    passed_over = _passed_over(probabilities, symbols, frames)
    return Reading(
        symbols, frames, sure, strange, float((1 - passed_over).prod()), bool(passed_over.max() > PLAIN)
    )


def _probabilities_of(
    probabilities: NDArray, symbols: NDArray, frames: NDArray, could_be: Callable[[int, int], bool] | None
) -> tuple[NDArray, NDArray]:
    """That each symbol is right, and that it is junk. Rivals that a constraint rules out count for little."""
    near = probabilities[np.clip(frames[:, None] + [-1, 0, 1], 0, len(probabilities) - 1)].astype(np.float64)
    seen, places = near.sum(axis=1)[:, :-1], np.arange(len(symbols))
    own = seen[places, symbols]
    seen[places, symbols] = seen[:, SPACE] = 0
    seen[symbols == SPACE] = 0
    ruled_out = np.zeros(len(symbols))
    if could_be:
        for at, symbol in np.argwhere(seen[:, :-1] > FAINTEST):
            if not could_be(at, symbol):
                ruled_out[at] += seen[at, symbol]
                seen[at, symbol] *= 2 * FAINTEST
    sure = np.minimum(own + ruled_out, own / (own + seen.sum(axis=1) + 1e-12))
    for at in np.flatnonzero(symbols[1:] == symbols[:-1]):  # a double is one unless a blank parts it
        sure[at + 1] *= min(probabilities[frames[at] : frames[at + 1], [SPACE, -1]].sum(), 1)
    return sure.clip(0, 1), near[:, :, -2].max(axis=1)


def _passed_over(probabilities: NDArray, symbols: NDArray, frames: NDArray) -> NDArray:
    """At each frame, the chance of a character that the text has no place for."""
    left = probabilities[:, 1:-1].astype(np.float64)
    inked = symbols != SPACE
    for reach in range(-4, 5):
        at = np.clip(frames[inked] + reach, 0, len(probabilities) - 1)
        left[at, slice(None) if abs(reach) < 2 else symbols[inked] - 1] = 0
    return left.sum(axis=1).clip(0, 1)


def _accepts(automaton: Automaton, symbols: list[int]) -> bool:
    state = 0
    for symbol in symbols:
        if (state := _follow(tuple(automaton), state, symbol)) < 0:
            return False
    return bool(automaton.accepting[state])


@kernel
def _follow(automaton: tuple, state: int, symbol: int) -> int:
    """The next state, or -1. An automaton with no edges listed at all accepts anything."""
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


# A prefix is a row of whole numbers and one of probabilities.
_KEY, _LAST, _EARLIER, _FIRST, _SECOND, _COMPLETE, _NODE, _FRAME, _PARENT_FRAME = range(9)
_BLANK, _SYMBOL, _PEAK = range(3)


@kernel
def _search(
    probabilities: NDArray,
    spaces: bool,
    kinds: NDArray,
    rows: NDArray,
    scores: NDArray,
    halves: NDArray,
    first: tuple,
    second: tuple,
    beam: int,
    found: NDArray,
) -> int:
    """Write the best text's symbols and frames, last first. Returns how many, or -1.

    A prefix's _NODE holds all but its last symbol, as a chain of (node, symbol, frame). _BLANK and _SYMBOL
    are its probabilities of ending in either.
    """
    room = beam * (MOST_TRIED + 1)
    old, new = np.zeros((room, 9), np.int64), np.zeros((room, 9), np.int64)
    was, now, totals = np.zeros((room, 3)), np.zeros((room, 3)), np.zeros(room)
    nodes, tried = np.zeros((beam * len(probabilities) + 1, 3), np.int64), np.zeros(MOST_TRIED, np.int64)
    kept, node_count, blank = 1, 1, probabilities.shape[1] - 1
    old[0, _COMPLETE], was[0, _BLANK] = first[3][0] and second[3][0], 1
    for t in range(len(probabilities)):
        frame, options, least = probabilities[t], 0, FAINTEST
        while options == 0 or options > MOST_TRIED:
            options = 1
            for symbol in range(1, blank):
                if frame[symbol] >= least:
                    tried[min(options, MOST_TRIED - 1)], options = symbol, options + 1
            least *= 2
        for i in range(kept):  # each prefix as it is
            last = old[i, _LAST]
            open_ = spaces and last != SPACE and _follow(first, old[i, _FIRST], SPACE) >= 0
            open_ = open_ and _follow(second, old[i, _SECOND], SPACE) >= 0
            for k in range(9):
                new[i, k] = old[i, k]
            # A gap where no space may stand is just blank, as at the ends and in a grouped number.
            now[i, _BLANK] = (was[i, _BLANK] + was[i, _SYMBOL]) * (
                frame[blank] + frame[SPACE] * (0.02 if open_ else 1)
            )
            now[i, _SYMBOL], now[i, _PEAK] = was[i, _SYMBOL] * frame[last] * (last != SPACE), was[i, _PEAK]
            if was[i, _SYMBOL] > was[i, _BLANK] and frame[last] > was[i, _PEAK]:
                new[i, _FRAME], now[i, _PEAK] = t, frame[last]
        count = kept
        for i in range(kept):  # and with each likely symbol added
            last = old[i, _LAST]
            for option in range(options):
                symbol = tried[option]
                if frame[symbol] < FAINTEST or (symbol == SPACE and (last == SPACE or not spaces)):
                    continue
                one, two = _follow(first, old[i, _FIRST], symbol), _follow(second, old[i, _SECOND], symbol)
                if one < 0 or two < 0:
                    continue
                gain = frame[symbol] * (was[i, _BLANK] + was[i, _SYMBOL] * (symbol != last))
                score = scores[rows[kinds[old[i, _EARLIER]], kinds[last]], kinds[symbol]]
                if last != SPACE and symbol != SPACE:
                    apart = (t - old[i, _FRAME]) / (halves[last] + halves[symbol] + 1e-9)
                    score -= min(CROWDING_COST * max(CROWDED - apart, 0), MOST_CROWDING_COST)
                gain *= np.exp(score)
                key, j = old[i, _KEY] * 1_000_003 + symbol + 1, 0
                while j < kept and new[j, _KEY] != key:
                    j += 1
                if j == kept:
                    j, count = count, count + 1
                    new[j, _KEY], new[j, _LAST], new[j, _EARLIER] = key, symbol, last
                    new[j, _FIRST], new[j, _SECOND] = one, two
                    new[j, _COMPLETE] = (
                        old[i, _COMPLETE] if symbol == SPACE else first[3][one] and second[3][two]
                    )
                    now[j, _BLANK] = now[j, _SYMBOL] = 0
                if gain >= now[j, _BLANK] + now[j, _SYMBOL]:  # this is now the main way to it
                    new[j, _NODE], new[j, _PARENT_FRAME] = -1 - old[i, _NODE], old[i, _FRAME]
                    new[j, _FRAME], now[j, _PEAK] = t, frame[symbol]
                now[j, _SYMBOL] += gain
        for j in range(count):
            totals[j] = now[j, _BLANK] + now[j, _SYMBOL]
        kept, greatest = 0, 0.0
        while kept < beam:
            j = 0
            for other in range(count):
                j = other if totals[other] > totals[j] else j
            greatest = max(greatest, totals[j])
            if totals[j] <= greatest * NARROWEST:
                break
            if new[j, _NODE] < 0:
                nodes[node_count, 0], nodes[node_count, 1] = -1 - new[j, _NODE], new[j, _EARLIER]
                nodes[node_count, 2], new[j, _NODE], node_count = (
                    new[j, _PARENT_FRAME],
                    node_count,
                    node_count + 1,
                )
            for k in range(9):
                old[kept, k] = new[j, k]
            was[kept, _BLANK], was[kept, _SYMBOL] = now[j, _BLANK] / greatest, now[j, _SYMBOL] / greatest
            was[kept, _PEAK], totals[j], kept = now[j, _PEAK], 0, kept + 1

    best, greatest = -1, 0.0
    for i in range(kept):
        last = old[i, _LAST]
        ending = scores[rows[kinds[old[i, _EARLIER]], kinds[last]], kinds[SPACE]] * (last != SPACE)
        total = (was[i, _BLANK] + was[i, _SYMBOL]) * np.exp(ending) * old[i, _COMPLETE]
        if total > greatest:
            best, greatest = i, total
    if best < 0:
        return -1
    count, node, symbol, t = 0, old[best, _NODE], old[best, _LAST], old[best, _FRAME]
    while node:
        if count or symbol != SPACE:
            found[count, 0], found[count, 1], count = symbol, t, count + 1
        node, symbol, t = nodes[node, 0], nodes[node, 1], nodes[node, 2]
    return count
