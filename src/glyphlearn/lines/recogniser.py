"""The line recogniser: the networks, a language model, and the calibration of their confidences."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn.constraints.constraint import Constraint
from glyphlearn.datasets.examples import Examples
from glyphlearn.datasets.listing import FilePath
from glyphlearn.direction import is_right_to_left
from glyphlearn.evaluation.metrics import character_confusions, character_error, independent_characters
from glyphlearn.evaluation.summary import Summary, Suspect
from glyphlearn.lines.alphabet import spelt, visual_clusters
from glyphlearn.lines.confidence import Calibration
from glyphlearn.lines.decoder import Recognition
from glyphlearn.lines.decoding import TextPrior
from glyphlearn.lines.engine import LineEngine
from glyphlearn.lines.geometry import LineGeometry
from glyphlearn.lines.narrow_spaces import with_narrow_spaces
from glyphlearn.lines.profile import PROSE
from glyphlearn.lines.rolling_wheels import doubt_rolling_wheels
from glyphlearn.lines.sizing import SizePrior, Sizing
from glyphlearn.lines.starter import load_starter
from glyphlearn.lines.twins import TWINS, with_twins
from glyphlearn.lines.unread_accents import doubt_unread_accents
from glyphlearn.lines.validation import LineRecord
from glyphlearn.pretrained.detector import Detector
from glyphlearn.progress import Progress
from glyphlearn.registry import Options
from glyphlearn.segmentation.conventions import Conventions
from glyphlearn.stored import Stored, nested
from glyphlearn.text import SPACE, characters

if TYPE_CHECKING:
    from glyphlearn.lines.head import Head

STARTER_ODDS = np.array([(0.8, 1.0), (0.9, 0.9)])  # it is too modest on real print, which is less worn
VERSION = 3  # raise it when stored arrays would give other answers, to have old models retaught


@dataclass(frozen=True)
class LineRecogniser:
    """The `Recogniser` of lines, and its own `LineModel`. `names` and `texts` are the taught lines'.

    The built-in `engine` reads every line. The pretrained `head`, if there is one, votes on its doubts.
    """

    names: list[str]
    texts: list[str]
    engine: LineEngine
    head: "Head | None"
    calibration: Calibration
    record: LineRecord

    @classmethod
    def fit(cls, examples: Examples, options: Options, progress: Progress) -> Self:
        from glyphlearn.lines.fitting import fit_lines  # Reading need not wait for the trainer.

        return cls(examples.names, examples.labels, *fit_lines(examples, options, progress))

    @classmethod
    def starter(cls) -> Self:
        """Return the shipped network, which was taught nothing."""
        alphabet, widths, network = load_starter()
        engine = LineEngine(alphabet, [], Sizing.untaught(), widths, network, PROSE)
        return cls([], [], engine, None, Calibration(STARTER_ODDS), LineRecord.empty())

    @property
    def labels(self) -> list[str]:
        """The taught characters; or, if none were, the starter's."""
        return sorted({c for text in self.texts for c in characters(text)} - {" "}) or self.alphabet[1:]

    @property
    def min_confidence(self) -> float:
        return self.engine.profile.min_confidence

    @property
    def uses_pretrained(self) -> bool:
        return self.head is not None

    @cached_property
    def alphabet(self) -> list[str]:
        return self.engine.alphabet + (self.head.extras if self.head else [] if self.texts else list(TWINS))

    @cached_property
    def right_to_left(self) -> bool:
        return is_right_to_left(self.texts)

    @cached_property
    def conventions(self) -> Conventions:
        return Conventions.of(self.texts)

    @property
    def detector(self) -> Detector | None:
        """PP-OCRv6's, if the model needs PP-OCRv6 anyway. So what is installed never changes an answer."""
        return Detector(self.head.backbone.setting) if self.head else None

    @cached_property
    def prior(self) -> TextPrior:
        places = {symbol: place for place, symbol in enumerate(self.alphabet)}
        natural = (self.texts[line] for line in np.flatnonzero(~self.record.drawn & ~self.record.mislabelled))
        lines = (spelt(visual_clusters(text, self.right_to_left), self.right_to_left) for text in natural)
        spaces = not self.texts or any(" " in text for text in self.texts)
        return TextPrior.of(
            [[places.get(c, SPACE) for c in line] for line in lines], spaces, self.alphabet, self.engine
        )

    @cached_property
    def _widths(self) -> NDArray:
        return np.pad(self.engine.widths, (0, len(self.alphabet) - len(self.engine.widths)), "median")

    def recognise(self, geometry: LineGeometry, usual: SizePrior | None, hasty: bool) -> Recognition:
        head = self.head
        # Where only the head knows most of the script, the engine's doubt says nothing about a line's scale.
        is_led = bool(head and head.weight == 1 and head.extras)
        hypothesis = self.engine.read(geometry, usual, hasty or is_led)
        slots, widths = hypothesis.slots, self._widths
        if head:
            doubt = self.engine.profile.doubt if head.weight < 1 else np.inf
            opinions = [] if hasty and head.weight < 1 else head.opinions(geometry, hypothesis, doubt)
            slots = head.revised(slots, opinions, head.weight)
        elif not self.texts:
            slots = with_narrow_spaces(slots, hypothesis.normalised.ink, self.engine.alphabet)
            slots = with_twins(slots, self.engine.alphabet)
        if self.engine.profile.photographed:
            slots = doubt_rolling_wheels(slots, hypothesis.normalised, self.alphabet, self.engine.network)
        elif not self.engine.drop_accents:
            slots = doubt_unread_accents(slots, hypothesis.normalised, self.alphabet)
        return Recognition(
            slots,
            lambda symbols, columns, to_page: hypothesis.normalised.boxes(columns, widths[symbols], to_page),
        )

    def glyph_reader(self, constraint: Constraint, min_confidence: float | None) -> None:
        return None

    def image_reader(
        self, constraint: Constraint, min_confidence: float | None, regions: FilePath | None
    ) -> None:
        return None

    def line_model(self, examples: Callable[[], Examples]) -> Self:
        if self.head:
            self.head.check()
        return self

    def false_accept(self, min_confidence: float) -> None:
        return None

    def summary(self, labels: list[str]) -> Summary:
        record = self.record
        pairs = [(labels[line], record.readings[line]) for line in np.flatnonzero(record.held_out)]
        counts = Counter(character for text in labels for character in characters(text) if character != " ")
        if not self.head:
            networks = "the built-in network"
        elif self.head.weight < 1:
            networks = "a vote of the built-in network and PP-OCRv6"
        else:
            networks = "PP-OCRv6"
        return Summary(
            dict(sorted(counts.items())),
            f"{self.engine.profile.name}, by {networks}",
            len(pairs),
            character_error(pairs),
            record.refused if pairs else None,
            None,
            character_confusions(pairs),
            [
                Suspect(self.names[n], labels[n], record.readings[n])
                for n in np.flatnonzero(record.mislabelled)
            ],
            independent_characters(pairs),
        )

    @classmethod
    def versions(cls, options: Options) -> list[int]:
        return [VERSION]

    def to_arrays(self) -> dict[str, NDArray]:
        arrays = nested("engine", self.engine.to_arrays()) | nested("record", self.record.to_arrays())
        return (
            arrays
            | nested("head", self.head.to_arrays() if self.head else {})
            | {"odds": self.calibration.odds}
        )

    @classmethod
    def from_arrays(cls, stored: Stored, names: list[str], labels: list[str], options: Options) -> Self:
        engine, head = LineEngine.from_arrays(stored.under("engine")), None
        if any(map(stored.under("head").has, ("weights", "weight"))):
            from glyphlearn.lines.head import Head

            head = Head.from_arrays(stored.under("head"), engine, options.pretrained)
        calibration = Calibration(stored.take("odds", np.float64, (2, 2), (-5, 5)))
        return cls(
            names,
            labels,
            engine,
            head,
            calibration,
            LineRecord.from_arrays(stored.under("record"), len(names)),
        )
