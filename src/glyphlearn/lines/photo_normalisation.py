"""Correct a photo's normalisation from a first reading: its pitch, and the level of unlit segments."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from glyphlearn.lines.confusion import ConfusionNetwork
from glyphlearn.lines.normalise import Normalisation

PITCH = 16  # normalised pixels from digit to digit, which leave a decimal point room to be seen
UNLIT = 0.3  # of the strongest character's contrast; an 8 that is fainter is a cell of unlit segments
FLOOR = 0.17, 0.5  # the least and the most of the faintest character's contrast that counts as background


def corrected(
    normalisation: Normalisation,
    slots: ConfusionNetwork,
    alphabet: Sequence[str],
    contrast: NDArray,
    cluttered: bool,
) -> Normalisation:
    """Return the normalisation to read again with. `contrast` is each column's in the first reading.

    In a `cluttered` photo, strokes are faint for many reasons, so there is a floor only under unlit cells.
    """
    places, symbols = slots.best_path()
    characters = np.array([alphabet[symbol] if symbol < len(alphabet) else "?" for symbol in symbols], str)
    wide, columns = np.char.isalnum(characters), slots.columns[places]
    if not wide.any():
        return normalisation
    apart = np.diff(columns)[wide[1:] & wide[:-1]]
    ratio = np.median(apart).clip(9, 26) / PITCH if len(apart) > 1 else 1.0

    near = (columns[wide, None].astype(int) + np.arange(-8, 9)).clip(0, len(contrast) - 1)
    strongest, middle = contrast[near].max(axis=1), contrast[near[:, 6:-6]].max(axis=1)
    unlit = (characters[wide] == "8") & (middle < UNLIT * strongest.max())
    faintest = strongest[~unlit].min(initial=strongest.max())
    floor = np.clip(
        1.3 * middle[unlit].max(initial=0), FLOOR[0] * faintest * (not cluttered), FLOOR[1] * faintest
    )
    across = normalisation.across * (ratio if abs(np.log(ratio)) > 0.1 else 1)
    return normalisation._replace(across=float(across), floor=float(floor))
