"""Correct a line's normalisation by what a first reading of it shows, to read it again."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from glyphlearn.lines.confusion import ConfusionNetwork
from glyphlearn.lines.normalise import Normalisation, NormalisedLine

PITCH = 16  # normalised pixels from digit to digit, which leave a decimal point room to be seen
UNLIT = 0.3  # of the strongest character's contrast; an 8 that is fainter is a cell of unlit segments
FLOOR = 0.17, 0.5  # the least and the most of the faintest character's contrast that counts as background
SMALL_LETTERS = "aemnr"  # They are as high as an x, and their capitals have other shapes.
X_HEIGHT = 14.5, 18  # normalised pixels: the usual, and the most


def for_print(
    normalisation: Normalisation, slots: ConfusionNetwork, alphabet: Sequence[str], line: NormalisedLine
) -> Normalisation:
    """Shrink a line whose small letters came out as high as capitals, for want of ascenders."""
    places, symbols = slots.best_path()
    small = places[np.isin(symbols, [alphabet.index(letter) for letter in SMALL_LETTERS])]
    boxes = line.boxes(slots.columns[small], np.full(len(small), 8), np.eye(2, 3))
    if not len(small) or (height := np.median(boxes[:, 3] - boxes[:, 1]) / line.down) < X_HEIGHT[1]:
        return normalisation
    scale = float(height / X_HEIGHT[0])
    return normalisation._replace(
        down=normalisation.down * scale, across=normalisation.across * scale, lift=1
    )


def for_photo(
    normalisation: Normalisation,
    slots: ConfusionNetwork,
    alphabet: Sequence[str],
    contrast: NDArray,
    cluttered: bool,
) -> Normalisation:
    """Set the pitch, and a floor under unlit segments. `contrast` is each column's in the first reading.

    In a `cluttered` photo, strokes are faint for many reasons, so there is a floor only under unlit cells.
    """
    places, symbols = slots.best_path()
    characters = np.array(slots.best_letters(alphabet), str)
    wide, columns = np.char.isalnum(characters) | (symbols == len(alphabet)), slots.columns[places]
    if not wide.any():
        return normalisation
    apart = np.diff(columns)[wide[1:] & wide[:-1]]
    ratio = np.median(apart).clip(9, 26) / PITCH if len(apart) > 1 else 1.0

    near = (columns[wide, None].astype(int) + np.arange(-8, 9)).clip(0, len(contrast) - 1)
    strongest, middle = contrast[near].max(axis=1), contrast[near[:, 6:-6]].max(axis=1)
    lit = strongest.max() if cluttered else contrast.max()
    unlit = (characters[wide] == "8") & (middle < UNLIT * lit)
    floor = 1.3 * middle[unlit].max(initial=0)
    faintest = strongest[~unlit & (strongest > floor)].min(initial=lit)
    floor = np.clip(floor, FLOOR[0] * faintest * (not cluttered), FLOOR[1] * faintest)
    across = normalisation.across * (ratio if abs(np.log(ratio)) > 0.1 else 1)
    return normalisation._replace(across=float(across), floor=float(floor))
