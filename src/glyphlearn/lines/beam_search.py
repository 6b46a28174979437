"""CTC prefix beam search, with a language model and with automata that constrain the text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn.constraints.automata import Automaton
from glyphlearn.lines.confidence import MIN_PROBABILITY, omission_probabilities, symbol_confidences
from glyphlearn.lines.language_model import LanguageModel
from glyphlearn.text import SPACE

BEAM, CONSTRAINED_BEAM = 12, 64  # prefixes kept; under a constraint, the best often lead nowhere
MAX_CANDIDATES = 12  # symbols tried at one frame
PRUNING_RATIO = 1e-7  # a prefix this much less likely than the best is dropped
CERTAIN = 0.9  # a character likelier than this is plainly there
# Two symbols nearer than this share of their usual distance are more likely one character, read twice.
CROWDED, CROWDING_COST, MAX_CROWDING_COST = 0.65, 20.0, 5.0
MISSED_SPACE = 0.02  # the share of a space's probability that counts as blank, where a space may stand


class Decoding(NamedTuple):
    """The decoded symbols from left to right, with no space at either end, and the frame and probability
    of each.

    `reject` is the probability that each is an untaught mark. `completeness` is the probability that no
    character was left out, and `forced` says that one plainly was.
    """

    symbols: NDArray
    frames: NDArray
    probabilities: NDArray
    reject: NDArray
    completeness: float
    forced: bool

    @property  # old name
    def junk(self) -> NDArray:  # old name
        return self.reject  # old name

    @property  # old name
    def whole(self) -> float:  # old name
        return self.completeness  # old name

    @classmethod
    def empty(cls) -> "Decoding":
        return cls(np.empty(0, int), np.empty(0, int), np.empty(0), np.empty(0), 1.0, False)


Reading = Decoding  # old name


def search(
    probabilities: NDArray,
    language: LanguageModel,
    allowed: NDArray[np.bool_],
    automata: Sequence[Automaton] = (),
) -> Decoding | None:
    """Return the likeliest text of `allowed` symbols that the automata (two at most) accept, or None.

    `probabilities` is (frames, symbols + 2): the alphabet, then the reject class, then the blank.
    """
    usable = _without_reject_class(probabilities, allowed)
    none = np.zeros(0, np.int32)
    free = Automaton(none, none, none, np.ones(1, bool))
    first, second = (*automata, free, free)[:2]
    found = np.empty((len(probabilities), 2), np.int64)
    beam = CONSTRAINED_BEAM if automata else BEAM
    count = _search(usable, bool(allowed[SPACE]), tuple(language), tuple(first), tuple(second), beam, found)
    if count < 0:
        return None
    symbols, frames = found[:count][::-1].T

    def could_be(at: int, symbol: int) -> bool:
        other = [*symbols[:at].tolist(), symbol, *symbols[at + 1 :].tolist()]
        return bool(allowed[symbol]) and all(_accepts(automaton, other) for automaton in automata)

    confidences, rejects = symbol_confidences(
        probabilities, symbols, frames, could_be if automata or not allowed[1:].all() else None
    )
    omitted = omission_probabilities(probabilities, symbols, frames)
    return Decoding(
        symbols, frames, confidences, rejects, float((1 - omitted).prod()), bool(omitted.max() > CERTAIN)
    )


def _without_reject_class(probabilities: NDArray, allowed: NDArray[np.bool_]) -> NDArray:
    """Return (frames, symbols + 1) probabilities of the allowed symbols and the blank."""
    reject, usable = probabilities[:, -2], np.delete(probabilities, -2, axis=1).astype(np.float64)
    # A rejected mark must stay in the text as some character, so it goes to the one that it most resembles.
    for start, stop in np.flatnonzero(np.diff(np.r_[False, reject > 0.01, False])).reshape(-1, 2):
        like = (usable[start:stop, 1:-1].sum(axis=0) + 1e-30) * allowed[1:]
        usable[start:stop, 1:-1] += reject[start:stop, None] * (
            0.98 * (like == like.max()) + 0.02 * like / (like.sum() or 1)
        )
    usable[:, 1:-1] *= allowed[1:]
    return usable


def _accepts(automaton: Automaton, symbols: list[int]) -> bool:
    state = 0
    for symbol in symbols:
        if (state := _follow(tuple(automaton), state, symbol)) < 0:
            return False
    return bool(automaton.accepting[state])


@kernel
def _follow(automaton: tuple, state: int, symbol: int) -> int:
    """Return the state after `symbol`, or -1. An automaton with no edge table accepts anything."""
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


# A prefix is a row of integers and a row of masses. The integers are its hash, its last two symbols, its
# state in each automaton, whether both accept it, its node in the history, and its last two symbols' frames.
_KEY, _LAST, _EARLIER, _FIRST, _SECOND, _COMPLETE, _NODE, _FRAME, _PARENT_FRAME, _FIELDS = range(10)
# The masses are its probabilities of ending in a blank and in a symbol, and its last symbol's peak posterior.
_BLANK, _SYMBOL, _PEAK = range(3)


@kernel
def _search(
    probabilities: NDArray,
    spaces: bool,
    language: tuple,
    first: tuple,
    second: tuple,
    width: int,
    found: NDArray,
) -> int:
    """Write the best text's symbols and frames into `found`, last first. Return how many, or -1 if none fits.

    `beam` holds the prefixes that are kept, and `pool` those that the next frame makes of them. `history`
    holds all but the last symbol of each prefix, as chains of (parent node, symbol, frame).
    """
    room = width * (MAX_CANDIDATES + 1)
    beam = np.zeros((width, _FIELDS), np.int64), np.zeros((width, 3))
    pool, totals = (np.zeros((room, _FIELDS), np.int64), np.zeros((room, 3))), np.zeros(room)
    history = np.zeros((width * len(probabilities) + 1, 3), np.int64)
    candidates = np.zeros(MAX_CANDIDATES, np.int64)
    kept = nodes = int(np.int64(1))  # a plain literal would compile each step twice
    beam[0][0, _COMPLETE], beam[1][0, _BLANK] = first[3][0] and second[3][0], 1
    for t in range(len(probabilities)):
        frame = probabilities[t]
        _carry_over(frame, t, spaces, first, second, beam, kept, pool)
        count, options = kept, _choose_candidates(frame, spaces, candidates)
        if options:
            count = _extend(frame, t, candidates[:options], language, first, second, beam, kept, pool)
        kept, nodes = _prune(pool, count, totals, beam, history, nodes)
    best = _best_complete(beam, kept, language)
    return _backtrack(beam[0][best], history, found) if best >= 0 else -1


@kernel
def _choose_candidates(frame: NDArray, spaces: bool, candidates: NDArray) -> int:
    """Write the symbols that are worth trying at this frame into `candidates`, and return how many."""
    space, least = int(spaces and frame[SPACE] >= MIN_PROBABILITY), MIN_PROBABILITY
    while True:
        candidates[0], count = SPACE, space
        for symbol in range(1, len(frame) - 1):
            if frame[symbol] >= least:
                candidates[min(count, MAX_CANDIDATES - 1)], count = symbol, count + 1
        if count - space < MAX_CANDIDATES:
            return count
        least *= 2


@kernel
def _carry_over(
    frame: NDArray, t: int, spaces: bool, first: tuple, second: tuple, beam: tuple, kept: int, pool: tuple
) -> None:
    """Copy each prefix into the pool, with the probability that frame `t` is blank or repeats its end."""
    (old, was), (new, now) = beam, pool
    for i in range(kept):
        last = old[i, _LAST]
        may_space = spaces and last != SPACE and _follow(first, old[i, _FIRST], SPACE) >= 0
        may_space = may_space and _follow(second, old[i, _SECOND], SPACE) >= 0
        for k in range(_FIELDS):
            new[i, k] = old[i, k]
        # A gap where no space may stand is just blank, as at the ends and in a grouped number.
        now[i, _BLANK] = (was[i, _BLANK] + was[i, _SYMBOL]) * (
            frame[-1] + frame[SPACE] * (MISSED_SPACE if may_space else 1)
        )
        now[i, _SYMBOL], now[i, _PEAK] = was[i, _SYMBOL] * frame[last] * (last != SPACE), was[i, _PEAK]
        if was[i, _SYMBOL] > was[i, _BLANK] and frame[last] > was[i, _PEAK]:
            new[i, _FRAME], now[i, _PEAK] = t, frame[last]


@kernel
def _extend(
    frame: NDArray,
    t: int,
    candidates: NDArray,
    language: tuple,
    first: tuple,
    second: tuple,
    beam: tuple,
    kept: int,
    pool: tuple,
) -> int:
    """Add each candidate to each prefix that the automata let it follow. Return the size of the pool."""
    (old, was), (new, now), count = beam, pool, kept
    classes, rows, scores, half_widths = language
    for i in range(kept):
        last = old[i, _LAST]
        for symbol in candidates:
            if symbol == SPACE and last == SPACE:
                continue
            one, two = _follow(first, old[i, _FIRST], symbol), _follow(second, old[i, _SECOND], symbol)
            if one < 0 or two < 0:
                continue
            gain = frame[symbol] * (was[i, _BLANK] + was[i, _SYMBOL] * (symbol != last))
            score = scores[rows[classes[old[i, _EARLIER]], classes[last]], classes[symbol]]
            if last != SPACE and symbol != SPACE:
                apart = (t - old[i, _FRAME]) / (half_widths[last] + half_widths[symbol] + 1e-9)
                score -= min(CROWDING_COST * max(CROWDED - apart, 0), MAX_CROWDING_COST)
            gain *= np.exp(score)
            key, j = old[i, _KEY] * 1_000_003 + symbol + 1, 0
            while j < kept and new[j, _KEY] != key:
                j += 1
            if j == kept:
                j, count = count, count + 1
                new[j, _KEY], new[j, _LAST], new[j, _EARLIER] = key, symbol, last
                new[j, _FIRST], new[j, _SECOND] = one, two
                new[j, _COMPLETE] = old[i, _COMPLETE] if symbol == SPACE else first[3][one] and second[3][two]
                now[j, _BLANK] = now[j, _SYMBOL] = 0
            # If this is now its main path, a negative node marks the parent for `_prune` to record.
            if gain >= now[j, _BLANK] + now[j, _SYMBOL]:
                new[j, _NODE], new[j, _PARENT_FRAME] = -1 - old[i, _NODE], old[i, _FRAME]
                new[j, _FRAME], now[j, _PEAK] = t, frame[symbol]
            now[j, _SYMBOL] += gain
    return count


@kernel
def _prune(
    pool: tuple, count: int, totals: NDArray, beam: tuple, history: NDArray, nodes: int
) -> tuple[int, int]:
    """Move the pool's likeliest prefixes into the beam. Return the sizes of the beam and of the history."""
    (old, was), (new, now) = beam, pool
    for j in range(count):
        totals[j] = now[j, _BLANK] + now[j, _SYMBOL]
    kept, greatest = 0, 0.0
    while kept < len(old):
        j = 0
        for other in range(count):
            j = other if totals[other] > totals[j] else j
        greatest = max(greatest, totals[j])
        if totals[j] <= greatest * PRUNING_RATIO:
            break
        if new[j, _NODE] < 0:
            history[nodes, 0], history[nodes, 1] = -1 - new[j, _NODE], new[j, _EARLIER]
            history[nodes, 2], new[j, _NODE], nodes = new[j, _PARENT_FRAME], nodes, nodes + 1
        for k in range(_FIELDS):
            old[kept, k] = new[j, k]
        was[kept, _BLANK], was[kept, _SYMBOL] = now[j, _BLANK] / greatest, now[j, _SYMBOL] / greatest
        was[kept, _PEAK], totals[j], kept = now[j, _PEAK], 0, kept + 1
    return kept, nodes


@kernel
def _best_complete(beam: tuple, kept: int, language: tuple) -> int:
    """Return the likeliest prefix that the automata accept, with the score for ending there, or -1."""
    (old, was), (classes, rows, scores, _) = beam, language
    best, greatest = -1, 0.0
    for i in range(kept):
        last = old[i, _LAST]
        ending = scores[rows[classes[old[i, _EARLIER]], classes[last]], classes[SPACE]] * (last != SPACE)
        total = (was[i, _BLANK] + was[i, _SYMBOL]) * np.exp(ending) * old[i, _COMPLETE]
        if total > greatest:
            best, greatest = i, total
    return best


@kernel
def _backtrack(prefix: NDArray, history: NDArray, found: NDArray) -> int:
    """Write a prefix's symbols and frames, last first and without a final space. Return how many."""
    count, node, symbol, t = 0, prefix[_NODE], prefix[_LAST], prefix[_FRAME]
    while node:
        if count or symbol != SPACE:
            found[count, 0], found[count, 1], count = symbol, t, count + 1
        node, symbol, t = history[node, 0], history[node, 1], history[node, 2]
    return count
