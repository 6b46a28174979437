"""Greek and Cyrillic letters that look just like others. The starter has one class for each such shape."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from glyphlearn.lines.alphabet import twinned_script
from glyphlearn.lines.confusion import ConfusionNetwork

# ruff: noqa: RUF001
TWINS = dict(
    zip(
        "ΑΒΕΖΗΙΚΜΝΟΡΤΥΧο" + "АВЕКМНОРСТХІЈГПФаеорсухіїјё",
        "ABEZHIKMNOPTYXo" + "ABEKMHOPCTXIJΓΠΦaeopcyxiïjë",
        strict=True,
    )
)
OTHER_SCRIPT = 0.98  # of a shape's probability is left to a twin that is not in the line's main script
LONE_LETTER = 0.05  # the prior odds of just one letter of another script, such as a Cyrillic small m for an M


def with_twins(slots: ConfusionNetwork, alphabet: Sequence[str]) -> ConfusionNetwork:
    """Return slots over an alphabet of shapes as slots over that and then TWINS, each as likely as its shape.

    Letters that have no twin tell the line's script. The language model keeps each word to one script.
    """
    shapes, best = [alphabet.index(shape) for shape in TWINS.values()], slots.best_path()[1].tolist()
    seen = (alphabet[symbol] for symbol in best if symbol < len(alphabet) and symbol not in shapes)
    scripts = Counter(filter(None, map(twinned_script, seen)))
    main = max(scripts, key=scripts.__getitem__, default=twinned_script("a"))
    if lone := {script for script, count in scripts.items() if count == 1 < scripts[main]}:
        weights = [LONE_LETTER if twinned_script(symbol) in lone else 1 for symbol in alphabet]
        weighed = slots.probabilities * np.array([*weights, 1, 1], np.float32)
        slots = ConfusionNetwork(weighed / weighed.sum(axis=1, keepdims=True), slots.columns)
    wide, twins = slots.widened(len(alphabet) + len(TWINS)), np.arange(len(TWINS)) + len(alphabet)
    wide.probabilities[:, twins] = slots.probabilities[:, shapes]
    for places, letters in (shapes, TWINS.values()), (twins, TWINS):
        wide.probabilities[:, places] *= [1 if twinned_script(c) == main else OTHER_SCRIPT for c in letters]
    return wide
