"""The line recogniser: a network, a language model, and the calibration of their confidences."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from glyphlearn._compute.logistic import fit_odds, sigmoid
from glyphlearn._compute.threads import parallel_map, serial_libraries
from glyphlearn.constraints.constraint import Constraint
from glyphlearn.datasets.examples import MAX_LABELS, Examples
from glyphlearn.errors import SourceError
from glyphlearn.evaluation.metrics import character_confusions, character_error
from glyphlearn.evaluation.summary import Summary, Suspect
from glyphlearn.images.foreground import to_grey
from glyphlearn.lines.beam_search import Decoding, search
from glyphlearn.lines.engine import LineEngine, Posteriors
from glyphlearn.lines.geometry import LineGeometry, find_geometry
from glyphlearn.lines.language_model import LanguageModel
from glyphlearn.lines.sizing import SizePrior
from glyphlearn.lines.training import Trainer
from glyphlearn.progress import Progress
from glyphlearn.registry import Options
from glyphlearn.stored import Stored, nested
from glyphlearn.text import SPACE, alphabet_of, characters, reordering, runs_leftwards, symbols_of

VERSION = 1  # of what is fitted here beside the engine; raise it to have old models retaught
MIN_CHAR_CONFIDENCE = 0.8  # by default, characters under this are refused
ODDS, ODDS_SPREAD = np.array([0.9, 0.0]), np.array([0.15, 0.3])  # log odds of being right, from the network's


@dataclass(frozen=True)
class LineRecogniser:
    """The `Recogniser` of lines. `odds` are the slope and bias of its Platt scaling.

    `fitted` holds what teaching found out, under the model file's keys: masks of the lines that were
    `drawn` with a font, left out for validation (`tried`) or judged mislabelled (`misfits`), the
    `readings` of the last two kinds, and the share of validation characters that were `refused`.
    """

    min_confidence: ClassVar[float] = MIN_CHAR_CONFIDENCE

    names: list[str]
    alphabet: list[str]
    spaces: bool
    leftwards: bool
    language: LanguageModel
    engine: LineEngine
    odds: NDArray
    fitted: dict[str, NDArray]

    @property
    def labels(self) -> list[str]:
        return self.alphabet[1:]

    @classmethod
    def fit(cls, examples: Examples, options: Options, progress: Progress) -> Self:
        if options.method != "auto":
            raise SourceError(f"the method {options.method} learns glyphs, not lines")
        if not len(examples):
            raise SourceError("there is nothing to teach: no readable line has a text")
        alphabet = alphabet_of(examples.labels)
        if len(alphabet) > MAX_LABELS:
            raise SourceError(
                f"there are {len(alphabet):,} different characters; the limit is {MAX_LABELS:,}"
            )
        texts = [np.array(symbols_of(text, alphabet)) for text in examples.labels]
        geometries = list(
            parallel_map(
                lambda n: find_geometry(to_grey(examples.pictures.picture(n).pixels)), range(len(examples))
            )
        )
        with serial_libraries:
            trainer = Trainer(
                geometries, texts, alphabet, ~examples.drawn, np.random.default_rng(options.seed), progress
            )
            engine, (tried, mislabelled) = trainer.finish()

        left_out = examples.drawn | np.isin(np.arange(len(texts)), [*tried, *mislabelled])
        language = LanguageModel.of(
            [texts[line] for line in np.flatnonzero(~left_out)], alphabet, engine.profile, engine.widths
        )
        allowed = np.r_[any(" " in text for text in examples.labels), np.ones(len(alphabet) - 1, bool)]
        read = {
            line: search(probabilities, language, allowed) or Decoding.empty()
            for line, probabilities in (tried | mislabelled).items()
        }
        sure, right = np.concatenate(
            [np.empty((2, 0)), *(_marked(read[line], texts[line]) for line in tried)], axis=1
        )
        odds = fit_odds(_log_odds(sure), right, ODDS, ODDS_SPREAD).clip([0.3, -5], 5)
        readings = [""] * len(texts)
        for line, decoding in read.items():
            seen = [alphabet[symbol] for symbol in decoding.symbols]
            readings[line] = "".join(seen[place] for place in reordering(seen))
        refused = _calibrated(sure, odds) < MIN_CHAR_CONFIDENCE
        arrays = nested("engine", engine.to_arrays()) | {
            "odds": odds,
            "drawn": examples.drawn,
            "tried": np.isin(np.arange(len(texts)), list(tried)),
            "misfits": np.isin(np.arange(len(texts)), list(mislabelled)),
            "readings": np.frombuffer("".join(f"{text}\n" for text in readings).encode(), np.uint8),
            "refused": np.array(refused.sum() / max(len(refused), 1)),
        }
        return cls.from_arrays(Stored(arrays), examples.names, examples.labels, options)

    def glyph_reader(self, constraint: Constraint, min_confidence: float | None) -> None:
        return None

    def line_model(self, examples: Callable[[], Examples]) -> Self:
        return self

    def false_accept(self, min_confidence: float) -> None:
        return None

    @classmethod
    def versions(cls, options: Options) -> list[int]:
        return [VERSION, LineEngine.version]

    def posteriors(self, geometry: LineGeometry, usual: SizePrior | None) -> Posteriors:
        return self.engine.posteriors(geometry, usual)

    def calibrated(self, probabilities: NDArray) -> NDArray:
        """Return the probability that each character is right, given the network's own."""
        return _calibrated(probabilities, self.odds)

    def summary(self, labels: list[str]) -> Summary:
        readings = self.fitted["readings"].tobytes().decode(errors="replace").split("\n")
        pairs = [(labels[line], readings[line]) for line in np.flatnonzero(self.fitted["tried"])]
        counts = Counter(character for text in labels for character in characters(text) if character != " ")
        return Summary(
            dict(sorted(counts.items())),
            "lines",
            len(pairs),
            character_error(pairs),
            float(self.fitted["refused"]) if pairs else None,
            None,
            character_confusions(pairs),
            [
                Suspect(self.names[line], labels[line], readings[line])
                for line in np.flatnonzero(self.fitted["misfits"])
            ],
        )

    def to_arrays(self) -> dict[str, NDArray]:
        return nested("engine", self.engine.to_arrays()) | self.fitted | {"odds": self.odds}

    @classmethod
    def from_arrays(cls, stored: Stored, names: list[str], labels: list[str], options: Options) -> Self:
        fitted = {name: stored.take(name, np.bool_, (len(names),)) for name in ("drawn", "tried", "misfits")}
        fitted["readings"] = stored.take("readings", np.uint8, (None,))
        fitted["refused"] = stored.take("refused", np.float64, (), (0, 1))
        stored.require(np.sum(fitted["readings"] == ord("\n")) == len(names), "readings")
        alphabet = alphabet_of(labels)
        engine = LineEngine.from_arrays(stored.under("engine"), len(alphabet))
        natural = [labels[line] for line in np.flatnonzero(~fitted["drawn"] & ~fitted["misfits"])]
        return cls(
            names,
            alphabet,
            any(" " in text for text in labels),
            runs_leftwards("".join(labels[:100])),
            LanguageModel.of(
                [symbols_of(text, alphabet) for text in natural], alphabet, engine.profile, engine.widths
            ),
            engine,
            stored.take("odds", np.float64, (2,), (-5, 5)),
            fitted,
        )


def _calibrated(probabilities: NDArray, odds: NDArray) -> NDArray:
    return sigmoid(odds[0] * _log_odds(probabilities) + odds[1])


def _log_odds(probabilities: NDArray) -> NDArray:
    return np.log((probabilities + 1e-4) / (1 - probabilities + 1e-4))


def _marked(decoding: Decoding, text: NDArray) -> NDArray:
    """Return (2, n): the probability of each character that was read, and whether it is right."""
    right = np.zeros(len(decoding.symbols))
    for block in Levenshtein.opcodes(text.tolist(), decoding.symbols.tolist()):
        right[block.dest_start : block.dest_end] = block.tag == "equal"
    return np.array([decoding.probabilities, right])[:, decoding.symbols != SPACE]
