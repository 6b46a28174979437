"""Find the spaces that an untaught network misses in tightly set print, by the line's own word gaps.

The network sees only a few characters at once, so it cannot know how narrow this line's spaces are.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from glyphlearn.lines.confusion import BLANK, ConfusionNetwork, merged
from glyphlearn.lines.normalise import INK, RIM
from glyphlearn.segmentation.columns import runs
from glyphlearn.text import SPACE

AS_WIDE = {0.65: 0.0, 0.95: 0.9}  # the probability of a space, by a gap's share of the usual space
DISTINCT = 2.5  # The usual space must be so many times the usual gap between letters.
ROOMY = "1"  # stands in as wide a cell as any digit, so a gap beside it says little


def with_narrow_spaces(slots: ConfusionNetwork, ink: NDArray, alphabet: Sequence[str]) -> ConfusionNetwork:
    """Return a line's slots with a likely space in each gap that is about as wide as its spaces."""
    places, symbols = slots.best_path()
    (inked,) = np.nonzero(symbols != SPACE)
    spaced, columns = np.diff(inked) > 1, slots.columns[places[inked]]
    if not spaced.any() or spaced.all():
        return slots
    blanks, gaps = runs(ink[RIM:-RIM].max(axis=0) < INK), np.zeros(len(inked) + 1)
    np.maximum.at(gaps, np.searchsorted(columns, blanks.mean(axis=1)), np.diff(blanks)[:, 0])
    gaps, is_roomy = gaps[1:-1], symbols[inked] == alphabet.index(ROOMY)
    space, between = (np.sort(each)[len(each) // 2] for each in (gaps[spaced], gaps[~spaced]))
    likely = np.interp(gaps / max(space, 1), list(AS_WIDE), list(AS_WIDE.values()))
    missed = (likely > 0) & ~spaced & ~is_roomy[1:] & ~is_roomy[:-1]
    if space < DISTINCT * max(between, 1) or not missed.any():
        return slots
    spaces = np.zeros((missed.sum(), slots.probabilities.shape[1]), np.float32)
    spaces[:, SPACE], spaces[:, BLANK] = likely[missed], 1 - likely[missed]
    return merged(slots, ConfusionNetwork(spaces, ((columns[1:] + columns[:-1]) / 2)[missed]))
