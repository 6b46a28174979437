"""Find ink that no character of a reading accounts for, as a network can overlook a strange mark."""

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn.lines.normalise import HEIGHT, INK, RIM

UNREAD = 0.35  # the probability of the reject class in unexplained ink: enough to refuse, too little to guess
TAIL = 1.0  # of a character's width
UNCLAIMED = 0.45  # of a typical character's ink: more than this between characters is not just a speck


@kernel
def unclaimed_columns(ink: NDArray, centres: NDArray, widths: NDArray, ends_too: bool) -> NDArray:
    """Return the median column of the ink in each gap between characters that holds much ink."""
    count, columns = len(centres), ink.shape[1]
    running = np.zeros(columns + 1, np.int64)
    for x in range(columns):
        running[x + 1] = running[x]
        for y in range(RIM + 7, len(ink) - RIM - 7):
            running[x + 1] += ink[y, x] > np.float32(INK)
    starts = np.zeros(count + 1, np.int64)
    stops = np.zeros(count + 1, np.int64)
    masses = np.zeros(count, np.int64)
    stops[count] = columns
    for n in range(count):
        stops[n] = int(min(max(centres[n] - (0.6 * widths[n] + 2), 0), columns))
        starts[n + 1] = int(min(max(centres[n] + (0.6 * widths[n] + 2), 0), columns))
        mass, at = running[starts[n + 1]] - running[stops[n]], n
        # A tail or a flourish that runs on unbroken is the character's too.
        for _ in range(int(TAIL * widths[n])):
            stops[n] -= stops[n] > 0 and running[stops[n]] > running[stops[n] - 1]
            starts[n + 1] += starts[n + 1] < columns and running[starts[n + 1] + 1] > running[starts[n + 1]]
        while at and masses[at - 1] > mass:  # kept in order, for the median
            masses[at], at = masses[at - 1], at - 1
        masses[at] = mass
    typical = (masses[(count - 1) // 2] + masses[count // 2]) / 2 if count else HEIGHT
    middles, found = np.empty(count + 1, np.int64), 0
    for n in range(0 if ends_too else 1, count + ends_too):
        before, after = running[starts[n]], running[stops[n]]
        if after - before > max(UNCLAIMED * typical, HEIGHT / 2):
            middles[found] = starts[n]
            while 2 * running[middles[found]] < before + after:
                middles[found] += 1
            found += 1
    return np.minimum(middles[:found], columns - 1)
