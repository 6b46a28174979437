"""What a network's reading of transcribed lines tells: how strange they are, and how they lie."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from glyphlearn._compute.threads import parallel_map
from glyphlearn.lines.engine import Hypothesis, LineEngine
from glyphlearn.lines.features import STEP
from glyphlearn.lines.geometry import LineGeometry
from glyphlearn.lines.normalise import Normalisation
from glyphlearn.lines.sizing import Sizing
from glyphlearn.text import SPACE

T = TypeVar("T")

CLEARLY_BETTER = 0.2  # the fall in a line's error rate for which its normalisation is changed
RECOGNISED = 0.35  # under this error rate, a line's polarity is surely right
IGNORED = 0.2  # the share of lines with an untranscribed point, from which that is taken to be on purpose
# What is tried on photos in turn, as factors, since bezels and units mislead their geometry.
SIZING_TRIALS = {"polarity": (16, -16), "stretch": (0.8, 0.64), "reach": (0.87, 1.15)}


class TaughtLine(NamedTuple):
    """A line's geometry, and its transcription as the network's classes from left to right."""

    geometry: LineGeometry
    symbols: NDArray

    def error(self, hypothesis: Hypothesis) -> float:
        """Return a lenient error rate: spaces are ignored, one error is free, and unclear ones count less."""
        symbols, peaks = hypothesis.characters()
        apart = Levenshtein.distance(symbols.tolist(), self.symbols[self.symbols != SPACE].tolist())
        unclear = (peaks < 0.7) | (symbols == hypothesis.slots.probabilities.shape[1] - 2)
        return float(apart - min(unclear.sum(), apart) / 4 - 1) / (np.count_nonzero(self.symbols) + 1)

    def cost(self, hypothesis: Hypothesis) -> float:
        """Return how badly a hypothesis fits, in characters."""
        return self.error(hypothesis) * (np.count_nonzero(self.symbols) + 1) + 1 + hypothesis.doubt()[1] / 2

    def roomy(self, normalisation: Normalisation) -> Normalisation:
        """Return the normalisation, widened if need be to two frames for each symbol."""
        most = self.geometry.grey.shape[1] / (2 * STEP * len(self.symbols))
        return normalisation._replace(across=min(normalisation.across, most))

    def best_fit(
        self, engine: LineEngine, start: Normalisation, enough: float, tries: int | None = None
    ) -> Hypothesis:
        """Search for the normalisation that reads most like the text, till its error rate is `enough`."""
        first = engine.first_hypothesis(self.geometry, self.roomy(start))
        if len(first.posteriors) < 2 * len(self.symbols):
            first = engine.hypothesis(self.geometry, self.roomy(start))
        changes = list(engine.sizing.changes(self.geometry, None))[:tries]
        best = engine.best_hypothesis(
            self.geometry, first, changes, lambda each: (-self.cost(each), self.error(each) < enough)
        )
        better = self.error(best) < self.error(first) - CLEARLY_BETTER
        return best if better and len(best.posteriors) >= 2 * len(self.symbols) else first


def strangeness(engine: LineEngine, lines: Sequence[TaughtLine]) -> float:
    """Return the median error rate, from 0 to 1, with each line in the polarity that suits it."""

    def error(line: TaughtLine) -> float:
        return line.error(
            line.best_fit(engine, engine.sizing.normalisation(line.geometry), RECOGNISED, tries=2)
        )

    return float(np.median(list(parallel_map(error, lines))).clip(0, 1))


def best_sizing(engine: LineEngine, lines: Sequence[TaughtLine]) -> Sizing:
    """Return the engine's sizing, with each change under which the lines read clearly better."""
    best = engine.sizing
    least = sum(_read(engine, best, lines, TaughtLine.cost))
    for part, factors in SIZING_TRIALS.items():
        for sizing in [best._replace(**{part: getattr(best, part) * factor}) for factor in factors]:
            if (cost := sum(_read(engine, sizing, lines, TaughtLine.cost))) < 0.9 * least - 0.1 * len(lines):
                best, least = sizing, cost
    return best


def absent_marks(engine: LineEngine, lines: Sequence[TaughtLine]) -> list[str]:
    """Return the untaught points and colons that are seldom seen. A frequent one is to be ignored."""
    if not (marks := [mark for mark in ".:" if mark in engine.outsiders]):
        return []
    classes = [len(engine.alphabet) + engine.outsiders.index(mark) for mark in marks]
    seen = _read(engine, engine.sizing, lines, lambda _, read: read.posteriors[:, classes].max(axis=0) > 0.5)
    return [mark for mark, share in zip(marks, np.mean(seen, axis=0), strict=True) if share < IGNORED]


def first_normalisations(
    sizing: Sizing, lines: Sequence[TaughtLine], lengths: Sequence[int]
) -> list[Normalisation]:
    """Return a normalisation for each line, using its length in clusters to correct a misjudged size."""
    # A line of dashes seems tiny. The usual size and its text's length are two more votes on its size.
    geometries = [line.geometry for line in lines]
    votes = np.log(
        [(each.size, 1, (each.right - each.left) / n) for each, n in zip(geometries, lengths, strict=True)]
    )
    votes += np.median(votes[:, :1] - votes, axis=0)
    sizes = np.exp(np.where(abs(votes[:, 0] - votes[:, 2]) > 0.5, np.median(votes, axis=1), votes[:, 0]))
    return [
        sizing.normalisation(each._replace(size=size)) for each, size in zip(geometries, sizes, strict=True)
    ]


def _read(
    engine: LineEngine,
    sizing: Sizing,
    lines: Sequence[TaughtLine],
    measure: Callable[[TaughtLine, Hypothesis], T],
) -> list[T]:
    def measured(line: TaughtLine) -> T:
        return measure(line, engine.hypothesis(line.geometry, sizing.normalisation(line.geometry)))

    return list(parallel_map(measured, lines))
