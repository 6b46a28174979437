"""How likely each character of a decoded line is to be right, and each gap to be lacking nothing."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from glyphlearn._compute.logistic import sigmoid
from glyphlearn.lines.confusion import BLANK, REJECT, ConfusionNetwork
from glyphlearn.text import SPACE

PLAIN = 0.9  # a symbol that is likelier than this is plainly there
MOST_GAIN = 0.1  # that calibration adds to a probability, so that a doubt about unread ink still refuses
ODDS_SPREAD = np.array([0.15, 0.4])  # how far Platt scaling's slope and bias may stray from the profile's


class Decoding(NamedTuple):
    """A line's symbols from left to right, without its spaces, and the gaps before, between and after them.

    For each symbol there is its column, the probability that it is right, and that it is of the reject
    class. For each gap there is whether it is `spaced`, and the probability that this is right and that no
    character is missing from it. `forced` tells that something plain was passed over.
    """

    symbols: NDArray
    columns: NDArray
    probabilities: NDArray
    reject: NDArray
    spaced: NDArray
    gaps: NDArray
    forced: bool

    @classmethod
    def of(cls, slots: ConfusionNetwork, choices: NDArray, spaces: bool) -> Self:
        """Assess the `choices` that beam search made. Unless `spaces` are read, a space is a blank."""
        shares = slots.probabilities.astype(np.float64)
        (inked,), (empty,) = np.nonzero(choices > SPACE), np.nonzero(choices <= SPACE)
        forced = bool((shares[empty, 1:BLANK].sum(axis=1) > PLAIN).any())
        if not spaces:
            shares[:, BLANK] += shares[:, SPACE]
            shares[:, SPACE] = 0
        gap_of, count = np.searchsorted(inked, empty), len(inked) + 1

        def product(factors: NDArray) -> NDArray:
            return np.exp(np.bincount(gap_of, np.log(factors.clip(1e-9, 1)), count))

        spaced = np.bincount(gap_of, choices[empty] == SPACE, count) > 0
        no_space = product(1 - shares[empty, SPACE])
        spacing = np.where(spaced, 1 - no_space, no_space)
        spacing[[0, -1]] = 1
        gaps = product(shares[empty, SPACE] + shares[empty, BLANK]) * spacing
        symbols = choices[inked]
        reject = slots.probabilities[inked, REJECT]
        return cls(symbols, slots.columns[inked], shares[inked, symbols], reject, spaced, gaps, forced)

    def with_spaces(self) -> NDArray:
        return np.insert(self.symbols, np.flatnonzero(self.spaced), SPACE)

    def marked(self, text: NDArray) -> tuple[NDArray, NDArray]:
        """Return whether each symbol and each gap is right, given the true symbols with their spaces."""
        read = self.with_spaces()
        before = np.r_[0, np.cumsum(read != SPACE)]  # the symbols before each place
        symbols, gaps = np.ones(len(self.symbols), bool), np.ones(len(self.gaps), bool)
        for tag, place, _ in Levenshtein.editops(read.tolist(), text.tolist()):
            (gaps if tag == "insert" or read[place] == SPACE else symbols)[before[place]] = False
        return symbols, gaps


class Calibration(NamedTuple):
    """Platt scaling: a slope and a bias on the log odds of symbols, and another pair for gaps."""

    odds: NDArray = np.array([[1.0, 0.0], [1.0, 0.0]])

    @classmethod
    def fit(cls, read: Sequence[Decoding], texts: Sequence[NDArray], prior: NDArray) -> Self:
        """Fit it to the readings of left-out lines and their true symbols, about the (2, 2) `prior` odds.

        The likelihood is that of whole words being right. If each place counted, one murky word that lost
        several characters would cast doubt on all the clear ones.
        """
        from scipy.optimize import minimize  # Reading need not wait for it.

        words = [word for pair in zip(read, texts, strict=True) for word in _marked_words(*pair)]
        if not words:
            return cls(prior)
        kinds, evidence, marks = map(np.concatenate, zip(*words, strict=True))
        firsts = np.cumsum([0, *(len(word[0]) for word in words[:-1])])
        right = np.logical_and.reduceat(marks, firsts)

        def loss(odds: NDArray) -> float:
            odds = odds.reshape(2, 2)
            sure = np.multiply.reduceat(sigmoid(odds[kinds, 0] * evidence + odds[kinds, 1]), firsts)
            likelihood = np.log(np.where(right, sure, 1 - sure) + 1e-9).sum()
            return float(np.square((odds - prior) / ODDS_SPREAD).sum() / 2 - likelihood)

        return cls(minimize(loss, prior.ravel(), bounds=[(0.3, 5), (-5, 5)] * 2).x.reshape(2, 2))

    def __call__(self, decoding: Decoding) -> tuple[NDArray, NDArray]:
        """Return the calibrated probabilities of the symbols and of the gaps."""
        symbols, gaps = (
            np.minimum(sigmoid(slope * _log_odds(raw) + bias), raw + MOST_GAIN)
            for raw, (slope, bias) in zip((decoding.probabilities, decoding.gaps), self.odds, strict=True)
        )
        return symbols, gaps


def _marked_words(decoding: Decoding, text: NDArray) -> Iterator[tuple[NDArray, NDArray, NDArray]]:
    """Yield each word's symbols and the gaps around them: 1 for a gap, the log odds, and if it is right."""
    symbols, gaps = decoding.marked(text)
    for start, stop in pairwise(np.unique([0, *np.flatnonzero(decoding.spaced), len(symbols)])):
        inner, around = slice(start, stop), slice(start, stop + 1)
        evidence = _log_odds(np.r_[decoding.probabilities[inner], decoding.gaps[around]])
        yield (
            np.repeat([0, 1], [stop - start, stop - start + 1]),
            evidence,
            np.r_[symbols[inner], gaps[around]],
        )


def _log_odds(probabilities: NDArray) -> NDArray:
    probabilities = probabilities.clip(0, 1)
    return np.log((probabilities + 5e-4) / (1 - probabilities + 5e-4))
