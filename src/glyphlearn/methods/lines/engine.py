"""The line engine: from pictures of lines and their texts, to the chance of each symbol along a new line."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from glyphlearn.compute.threads import in_order
from glyphlearn.errors import SourceError
from glyphlearn.features.columns import STEP, frames
from glyphlearn.images.bands import Band
from glyphlearn.images.strips import MARGIN, RIM, Pose, Strip, straighten
from glyphlearn.methods.lines.alignment import align
from glyphlearn.methods.lines.network import Network, Team, weight_count
from glyphlearn.methods.lines.sizing import Sizing, Usual
from glyphlearn.methods.lines.tapes import Composer, Strength
from glyphlearn.methods.lines.text import SPACE
from glyphlearn.methods.protocol import Progress, Stored

LEARNERS, SHARED_STEPS = 2, 10  # learners work side by side, and take their mean after this many steps
STEPS = 900, 3000  # the fewest and the most; between them, by the amount and variety of text
VETTED_AT, TRIED_AT = 0.2, 0.65  # shares of the steps
TRIED_SHARE, MAX_TRIED = 6, 200  # one line in so many is not taught until it has been tried
MISFIT = 0.3  # how much worse than is typical a line must read, as a share of its characters
STICKINESS = 0.5  # how much better than the likeliest pose another must read


class Lattice(NamedTuple):
    """A line's `chances`, (frames, symbols + 2), and how to get `boxes` from symbols, frames and a map."""

    chances: NDArray
    boxes: Callable[[NDArray, NDArray, NDArray], NDArray]


class Findings(NamedTuple):
    """Lines that were read before they were taught, and lines whose text does not fit: each with its chances."""

    tried: dict[int, NDArray]
    misfits: dict[int, NDArray]


@dataclass(frozen=True)
class LineEngine:
    """`widths` are each symbol's usual one in a strip."""

    version: ClassVar[int] = 1

    sizing: Sizing
    widths: NDArray
    network: Network

    @classmethod
    def fit(
        cls,
        bands: Sequence[Band],
        texts: Sequence[NDArray],
        alphabet: Sequence[str],
        real: NDArray[np.bool_],
        rng: np.random.Generator,
        progress: Progress,
        hurry: bool = False,
    ) -> tuple[Self, Findings]:
        """Lines that are not `real` were drawn with a font. In a `hurry` it learns just enough to vet lines."""
        model = np.flatnonzero(real if real.any() else ~real).tolist()
        sizing = Sizing.of([bands[line] for line in model], [len(texts[line]) for line in model])
        progress("Aligning", 0)
        strips, pitches = _straighten_all(sizing, bands, texts)
        cuts, pitches = align(strips, texts, pitches, len(alphabet))
        symbols, widths = np.concatenate(texts), np.diff(np.concatenate(cuts))[:, 0]
        widths = (np.bincount(symbols, widths, len(alphabet)) + 1) / np.maximum(
            np.bincount(symbols, None, len(alphabet)), 1
        )

        # A font says nothing of how real lines will vary, so it is taken to be much.
        spread = np.log(pitches[model])
        variety = (
            float(np.clip(np.median(abs(spread - np.median(spread))) / 0.08 - 0.4, 0, 1))
            if real.any()
            else 1.0
        )
        composer = Composer(strips, texts, cuts, alphabet, Strength.between(variety), rng)
        steps = int(np.clip(650 + len(symbols) / 8 + 1100 * variety, *STEPS))
        team = Team(len(alphabet) + 2, steps, LEARNERS, rng)
        self = cls(sizing, widths, team.network)

        def train(until: float, left_out: Iterable[int]) -> None:
            chances = composer.chances(~np.isin(np.arange(len(bands)), list(left_out)))
            while team.done < until * steps:
                team.advance(partial(composer.tape, chances), SHARED_STEPS)
                progress("Learning", team.done / steps)

        held = rng.permutation(np.flatnonzero(real))[
            : 0 if hurry else min(real.sum() // TRIED_SHARE, MAX_TRIED)
        ].tolist()
        train(VETTED_AT, held)
        if hurry:
            return self, Findings({}, {})
        # Lines that read far worse than the rest sit out, before they can be learnt by heart.
        errors = self._errors(strips, texts, range(len(bands)))
        limit = 2 * max(np.median(list(errors.values())), 0) + MISFIT
        doubtful = [line for line, error in errors.items() if error > limit and real[line]]
        train(TRIED_AT, held + doubtful)
        misfits = [
            line for line, error in self._errors(strips, texts, doubtful + held).items() if error > limit
        ]
        held = [line for line in held if line not in misfits]
        tried = dict(zip(held, in_order(lambda line: self.lattice(bands[line]).chances, held), strict=True))
        train(1, misfits)
        return self, Findings(tried, {line: self._chances(strips[line]) for line in sorted(misfits)})

    def _errors(
        self, strips: Sequence[NDArray], texts: Sequence[NDArray], lines: Sequence[int]
    ) -> dict[int, float]:
        """The share of each line's text that is contradicted. Characters that are only unclear count half."""

        def error(line: int) -> float:
            found, peaks = likeliest(self._chances(strips[line]))
            found, peaks, text = found[found != SPACE], peaks[found != SPACE], texts[line]
            apart = Levenshtein.distance(found.tolist(), text[text != SPACE].tolist())
            return (apart - np.sum(peaks < 0.7) / 2 - 0.5) / (np.count_nonzero(text) + 1)

        return dict(zip(lines, in_order(error, lines), strict=True))

    def lattice(self, band: Band, usual: Usual | None = None) -> Lattice:
        """In the likeliest pose or, while that leaves much doubt, in any that reads better."""

        def attempt(pose: Pose, merit: float = 0) -> tuple[float, bool, Pose, Strip, NDArray]:
            strip = straighten(band, pose)
            chances = self._chances(strip.ink)
            count, doubt = _doubt(chances)
            return (
                merit + count - doubt,
                count > 0 and doubt < 0.4 + 0.3 * max(count - 8, 0),
                pose,
                strip,
                chances,
            )

        merit, clear, pose, strip, chances = attempt(self.sizing.pose(band, usual), STICKINESS)
        for change in self.sizing.changes(band, usual):
            if not clear and (other := attempt(change(pose)))[0] > merit:
                merit, clear, pose, strip, chances = other
        return Lattice(
            chances, lambda symbols, at, to_page: strip.boxes(STEP * at + 1, self.widths[symbols], to_page)
        )

    def first_look(self, band: Band, usual: Usual | None = None) -> NDArray:
        """The chances in the likeliest pose alone."""
        return self._chances(straighten(band, self.sizing.pose(band, usual)).ink)

    def _chances(self, ink: NDArray) -> NDArray:
        return self.network(frames(ink[RIM:-RIM]))

    def to_arrays(self) -> dict[str, NDArray]:
        usual, *rest = self.sizing
        weights = self.network.weights
        return {"usual": np.array(usual), "sizing": np.array(rest), "widths": self.widths, "weights": weights}

    @classmethod
    def from_arrays(cls, stored: Stored, count: int) -> Self:
        """`count` is the size of the alphabet."""
        usual = Usual(*stored.take("usual", np.float64, (2,), (-20, 50)).tolist())
        sizing = Sizing(usual, *stored.take("sizing", np.float64, (3,), (-1, 1e6)).tolist())
        stored.require(min(sizing.down, sizing.across) > 1e-6 and usual.variance >= 0, "sizing")
        weights = stored.take("weights", np.float32, (weight_count(count + 2),), (-100, 100))
        widths = stored.take("widths", np.float64, (count,), (1e-9, 1e4))
        return cls(sizing, widths, Network(weights, count + 2))


def _straighten_all(
    sizing: Sizing, bands: Sequence[Band], texts: Sequence[NDArray]
) -> tuple[list[NDArray], NDArray]:
    """Each line's strip, wide enough for its text, and the mean width of its characters there."""
    # A line of dashes seems tiny. Its picture's height and its text's length are two more votes on its size.
    votes = np.log(
        [
            (band.size, len(band.grey), (band.right - band.left) / len(text))
            for band, text in zip(bands, texts, strict=True)
        ]
    )
    votes += np.median(votes[:, :1] - votes, axis=0)
    sizes = np.exp(np.where(abs(votes[:, 0] - votes[:, 2]) > 0.5, np.median(votes, axis=1), votes[:, 0]))

    def work(line: int) -> tuple[NDArray, float]:
        band, count = bands[line]._replace(size=sizes[line]), len(texts[line])
        pose = sizing.pose(band)
        strip = straighten(
            band, pose._replace(across=min(pose.across, band.grey.shape[1] / (2 * STEP * count)))
        )
        if strip.ink.shape[1] - 2 * MARGIN < STEP * count:
            raise SourceError(f"a line of {count:,} characters is too long; split it")
        return strip.ink, (band.right - band.left) / strip.across / count

    strips, pitches = zip(*in_order(work, range(len(bands))), strict=True)
    return list(strips), np.maximum(pitches, STEP)


def likeliest(chances: NDArray) -> tuple[NDArray, NDArray]:
    """The symbols of the likeliest path, junk included, and the greatest chance of each."""
    path = chances.argmax(axis=1)
    starts = np.flatnonzero(np.r_[True, path[1:] != path[:-1]])
    named = path[starts] != chances.shape[1] - 1
    return path[starts][named], np.maximum.reduceat(chances.max(axis=1), starts)[named]


def _doubt(chances: NDArray) -> tuple[int, float]:
    """How many characters the frames show, and a cost for each that is unsure, junk or half seen."""
    symbols, peaks = likeliest(chances)
    junk, quiet = symbols == chances.shape[1] - 2, chances[:, -1] + chances[:, SPACE]
    peaks = peaks[(symbols != SPACE) & ~junk]
    return len(peaks), float(
        (1 - peaks - 2 * np.log(peaks)).sum() + junk.sum() - 1.5 * np.log(quiet[quiet > 0.5]).sum()
    )
