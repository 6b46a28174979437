"""Confusion networks (Mangu et al. 2000): a line as a row of slots, each with its rival symbols.

They do not depend on a network's frame rate or on where its CTC spikes fall, so that several networks, or
one network under several normalisations, can vote slot by slot.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn.text import SPACE

REJECT, BLANK = -2, -1  # the last two columns: ink like no symbol, and nothing at all
FAINTEST = 1e-3  # a symbol less likely than this is plainly not there, whatever a constraint wants
RIVALS_WITHIN = 4.5  # normalised pixels; spikes that are further apart belong to different characters
RIVALS_TOGETHER = 1.15  # spikes whose peaks add up to more than this are both there
DIP = 0.2  # a spike that falls and rises again by this much is a doubled symbol
PAIRED_WITHIN = 11.0  # normalised pixels between two networks' slots for one character
VETO = 0.05  # is added to each voter's probabilities, so that none can rule a symbol out alone


class ConfusionNetwork(NamedTuple):
    """`probabilities`, (slots, symbols + 2), add up to 1 in each slot. `columns` are the slots' positions."""

    probabilities: NDArray[np.float32]
    columns: NDArray[np.float64]

    @classmethod
    def from_frames(cls, posteriors: NDArray[np.float32], symbols: int, first: float, step: float) -> Self:
        """Gather the CTC spikes of (frames, classes) posteriors into slots.

        The classes after the first `symbols` count as the reject class, but for the blank, which is last.
        Frame t lies at the column `first + t * step`.
        """
        if len(odd := np.flatnonzero(posteriors[:, symbols:BLANK].sum(axis=1) > 0.5)):
            # The symbols that a reject is least unlike stay in sight, as one of them will be the guess.
            posteriors, like = posteriors.copy(), posteriors[odd, 1:symbols] + np.float32(1e-30)
            posteriors[odd, 1:symbols] = np.maximum(
                like, 5 * FAINTEST * like / like.sum(axis=1, keepdims=True)
            )
        spikes = _spikes(posteriors)
        spikes = spikes[np.argsort(-spikes[:, 2])]
        spikes[:, 0], spikes[:, 1] = np.minimum(spikes[:, 0], symbols), first + step * spikes[:, 1]
        slots, columns = _group_rivals(spikes, max(RIVALS_WITHIN, 1.1 * step))
        order = np.argsort(columns)
        probabilities = np.zeros((len(columns), symbols + 2), np.float32)
        _fill_slots(spikes, order.argsort()[slots], probabilities)
        return cls(probabilities, columns[order])

    def best_path(self) -> tuple[NDArray, NDArray]:
        """Return the slots whose likeliest entry is not the blank, and those entries."""
        best = self.probabilities.argmax(axis=1)
        (slots,) = np.nonzero(best < self.probabilities.shape[1] - 1)
        return slots, best[slots]

    def best_letters(self, alphabet: Sequence[str]) -> list[str]:
        """Return the text of each entry of the best path, with ? for the reject class."""
        return [alphabet[entry] if entry < len(alphabet) else "?" for entry in self.best_path()[1].tolist()]

    def certainty(self) -> NDArray:
        """Return the probability of each slot's likeliest entry, with a space taken for a blank."""
        empty = self.probabilities[:, SPACE] + self.probabilities[:, BLANK]
        return np.maximum(self.probabilities[:, 1:REJECT].max(axis=1), empty)

    def within(self, kept: NDArray[np.bool_]) -> "ConfusionNetwork":
        return ConfusionNetwork(self.probabilities[kept], self.columns[kept])

    def widened(self, symbols: int) -> "ConfusionNetwork":
        """Return it for a longer alphabet, whose further symbols have no probability."""
        wide = np.zeros((len(self.columns), symbols + 2), np.float32)
        wide[:, : self.probabilities.shape[1] - 2] = self.probabilities[:, :REJECT]
        wide[:, REJECT:] = self.probabilities[:, REJECT:]
        return ConfusionNetwork(wide, self.columns)


def merged(*parts: ConfusionNetwork) -> ConfusionNetwork:
    """Return one network with the slots of all, from left to right."""
    probabilities, columns = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(columns, kind="stable")
    return ConfusionNetwork(probabilities[order], columns[order])


def vote(first: ConfusionNetwork, second: ConfusionNetwork, weight: float) -> ConfusionNetwork:
    """Pair the slots of two readings of a line, and return their geometric mean. `weight` is the second's.

    A slot with no partner is paired with a blank.
    """
    used = np.flatnonzero(first.probabilities.any(axis=0) | second.probabilities.any(axis=0))
    used = np.union1d(used, [SPACE, first.probabilities.shape[1] - 1])
    a, b = first.probabilities[:, used], second.probabilities[:, used]
    apart = (first.columns[:, None] - second.columns) / PAIRED_WITHIN
    inked = np.sqrt(np.outer(a[:, 1:BLANK].sum(axis=1), b[:, 1:BLANK].sum(axis=1)))
    alike = np.sqrt(a[:, :BLANK]) @ np.sqrt(b[:, :BLANK]).T
    gains = alike * (1 - apart**2 / 4) + (0.5 * inked + 0.01) * (1 - apart**2).clip(-0.1)
    left, right = np.array(monotonic_pairs(gains), int).reshape(-1, 2).T

    alone = np.setdiff1d(np.arange(len(b)), right)
    votes = np.zeros((2, len(a) + len(alone), len(used)), np.float32)
    votes[..., BLANK] = 1
    votes[0, : len(a)], votes[1, left], votes[1, len(a) :] = a, b[right], b[alone]
    mean = (votes[0] + VETO) ** (1 - weight) * (votes[1] + VETO) ** weight
    mean = np.maximum(mean - np.float32(1.0001 * VETO), 0)
    probabilities = np.zeros((len(mean), first.probabilities.shape[1]), np.float32)
    probabilities[:, used] = mean / mean.sum(axis=1, keepdims=True)
    # A slot that only the second has must keep its place among that one's paired slots.
    shift = np.interp(alone, right, first.columns[left] - second.columns[right]) if len(right) else 0
    return merged(ConfusionNetwork(probabilities, np.r_[first.columns, second.columns[alone] + shift]))


def monotonic_pairs(gains: NDArray) -> list[tuple[int, int]]:
    """Return the rising pairs of a row and a column whose gains add up to most (Needleman-Wunsch)."""
    best = np.zeros(np.add(gains.shape, 1))
    for row, gain in enumerate(gains, 1):
        best[row, 1:] = np.maximum.accumulate(np.maximum(best[row - 1, 1:], best[row - 1, :-1] + gain))
    pairs, (row, column) = [], gains.shape
    while row and column:
        if best[row, column] == best[row - 1, column]:
            row -= 1
        elif best[row, column] == best[row, column - 1]:
            column -= 1
        else:
            row, column = row - 1, column - 1
            pairs.append((row, column))
    return pairs[::-1]


@kernel
def _spikes(posteriors: NDArray) -> NDArray:
    """Return a row for each spike: its class, mean frame, peak, and probability of being emitted at all."""
    frames, classes = posteriors.shape[0], posteriors.shape[1] - 1
    room = 0
    for t in range(frames):
        for symbol in range(classes):
            room += posteriors[t, symbol] >= np.float32(FAINTEST)
    spikes, count = np.zeros((room, 4)), 0
    masses, parted, current = np.zeros(room), np.ones(room), np.zeros(classes, np.int64)
    for t in range(frames):
        for symbol in range(classes):
            now = posteriors[t, symbol]
            if now < np.float32(FAINTEST):
                continue
            before, n = posteriors[t - 1, symbol] if t else np.float32(0), current[symbol]
            if before < np.float32(FAINTEST) or before + DIP < min(now, spikes[n, 2]):
                n = current[symbol] = count
                spikes[n, 0], parted[n], count = symbol, 1 - before, count + 1
            masses[n] += now
            spikes[n, 1] += (t - spikes[n, 1]) * now / masses[n]
            spikes[n, 2] = max(spikes[n, 2], now * parted[n])
            spikes[n, 3] += (parted[n] - spikes[n, 3]) * now
    return spikes[:count]


@kernel
def _group_rivals(spikes: NDArray, within: float) -> tuple[NDArray, NDArray]:
    """Put each spike, strongest first, in the nearest slot with room. Return those slots, and all columns."""
    slots = np.empty(len(spikes), np.int64)
    columns = np.empty(len(spikes))
    filled = np.zeros(len(spikes))
    count = 0
    for n in range(len(spikes)):
        slots[n], nearest = count, within
        for slot in range(count):
            apart = abs(columns[slot] - spikes[n, 1])
            if apart < nearest and filled[slot] + spikes[n, 2] < RIVALS_TOGETHER:
                slots[n], nearest = slot, apart
        if slots[n] == count:
            columns[count], count = spikes[n, 1], count + 1
        filled[slots[n]] += spikes[n, 2]
    return slots, columns[:count]


@kernel
def _fill_slots(spikes: NDArray, slots: NDArray, out: NDArray) -> None:
    """Share each slot among its spikes by their peaks. The blank gets what the frames leave over."""
    totals, emitted = np.zeros(len(out)), np.zeros(len(out))
    for n in range(len(spikes)):
        emitted[slots[n]] += spikes[n, 2] if totals[slots[n]] else spikes[n, 3]
        totals[slots[n]] += spikes[n, 2]
    for n in range(len(spikes)):
        out[slots[n], int(spikes[n, 0])] += spikes[n, 2] / totals[slots[n]] * min(emitted[slots[n]], 1)
        out[slots[n], BLANK] = max(1 - emitted[slots[n]], 0)
