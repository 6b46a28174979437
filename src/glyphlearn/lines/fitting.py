"""Teaching lines from end to end: train both networks, and let held-out lines weigh and calibrate them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from glyphlearn._compute.threads import parallel_map, serial_libraries
from glyphlearn.datasets.examples import MAX_LABELS, Examples
from glyphlearn.errors import SourceError
from glyphlearn.images.foreground import to_grey
from glyphlearn.lines.confidence import Calibration, Decoding
from glyphlearn.lines.decoding import TextPrior
from glyphlearn.lines.engine import LineEngine
from glyphlearn.lines.geometry import find_geometry
from glyphlearn.lines.head import Head
from glyphlearn.lines.head_training import HeadTrainer
from glyphlearn.lines.training import REVIEW_AT, Trainer
from glyphlearn.lines.validation import LineRecord, hold_out
from glyphlearn.lines.words import words_of
from glyphlearn.pretrained.recogniser import Backbone
from glyphlearn.pretrained.source import DETECTOR, PretrainedUnavailable, locate
from glyphlearn.progress import Progress
from glyphlearn.registry import Options

VALIDATE_AT = 0.65  # share of the steps, which leaves enough to learn the held-out lines afterwards
KNOWN_SHARE = 0.5  # of the taught letters and digits, which PP-OCRv6 must know to be worth its time
# The pretrained network's share of the vote, and the standard deviations of the held-out errors by which
# it must do better than an even vote.
VOTES = {0.5: 0.0, 0.7: 0.7, 0.3: 0.7, 1.0: 1.2, 0.0: 0.8}


def fit_lines(
    examples: Examples,
    options: Options,
    progress: Progress,
    expected: str = "",
    usual_vote: float = 0.5,
    effort: float = 1,
) -> tuple[LineEngine, Head | None, Calibration, LineRecord]:
    """Return the parts of a line recogniser.

    The `expected` characters are read even if no line has them. `usual_vote` is the pretrained network's
    share, one of `VOTES`, unless the held-out lines clearly prefer another. Where it takes part, `effort`
    scales the training of both networks.
    """
    typed = examples.labels
    if options.method != "auto":
        raise SourceError(f"the method {options.method} learns glyphs, not lines")
    if not typed:
        raise SourceError("there is nothing to teach: no readable line has a text")
    if (count := len(set("".join(typed)))) > MAX_LABELS:
        raise SourceError(f"there are {count:,} different characters; the limit is {MAX_LABELS:,}")
    backbone = _backbone(options.pretrained, "".join(typed), progress)
    rng, head_rng = np.random.default_rng(options.seed).spawn(2)
    with serial_libraries:
        pixels = (to_grey(examples.pictures.picture(line).pixels) for line in range(len(typed)))
        trainer = Trainer(
            list(parallel_map(find_geometry, pixels)),
            typed,
            ~examples.drawn,
            rng,
            progress,
            expected,
            effort if backbone else 1,
        )
        validation, held = hold_out(typed, ~examples.drawn, rng)
        trainer.train(REVIEW_AT, held)
        trainer.review(range(len(typed)))
        # Lines that read far worse than the rest sit out, before they can be learnt by heart.
        held = sorted({*held, *trainer.mislabelled()})
        trainer.train(VALIDATE_AT, held)
        trainer.review(held)
        mislabelled, head = trainer.mislabelled(), None
        if backbone:
            head_trainer = HeadTrainer(backbone, trainer, head_rng, progress, effort)
            head_trainer.train(VALIDATE_AT, held)
            head = head_trainer.head
        validation = [line for line in validation if line not in mislabelled]
        head, calibration, record = _validate(trainer, head, typed, validation, mislabelled, held, usual_vote)
        trainer.train(1, mislabelled)
        if head:
            head_trainer.train(1, mislabelled)
    if head and head.backbone.setting is None:  # so that a hard page does not have to wait for the hub later
        with suppress(PretrainedUnavailable):
            locate(None, DETECTOR, progress)
    return trainer.favour_untaught(mislabelled), head, calibration, record


def _backbone(setting: str | None, text: str, progress: Progress) -> Backbone | None:
    """Return PP-OCRv6 if it can be had and knows the script. If it cannot be had, say so."""
    if not (backbone := Backbone(setting)).can_be_had(progress):
        return None
    known = set(backbone.characters)
    letters = [character in known for character in text if character.isalnum()]
    return backbone if sum(letters) >= KNOWN_SHARE * len(letters) else None


def _best_weight(lines: list[tuple[dict[float, Decoding], NDArray]], usual: float) -> float:
    """Return the head's share of the vote, given each held-out line's reading at each share, and its text."""
    errors = dict.fromkeys(VOTES, 0)
    for readings, text in lines:
        for weight, reading in readings.items():
            errors[weight] += Levenshtein.distance(reading.with_spaces().tolist(), text.tolist())
    spread = np.sqrt(min(errors.values()) + 1)
    margins = VOTES if usual == 0.5 else VOTES | {0.5: VOTES[usual], usual: 0.0}
    return min(VOTES, key=lambda weight: errors[weight] + margins[weight] * spread)


def _validate(
    trainer: Trainer,
    head: Head | None,
    typed: list[str],
    validation: list[int],
    mislabelled: list[int],
    held: list[int],
    usual_vote: float,
) -> tuple[Head | None, Calibration, LineRecord]:
    """Read the held-out lines. Return the head at its best weight or None, the calibration and a record."""
    spelling, taught = trainer.spelling, np.setdiff1d(np.flatnonzero(trainer.real), held)
    engine = trainer.favour_untaught(held)
    alphabet, spaces = engine.alphabet + (head.extras if head else []), any(" " in text for text in typed)
    prior = TextPrior.of([spelling.symbols[line] for line in taught], spaces, alphabet, engine)

    def read(line: int) -> dict[float, Decoding]:
        hypothesis = engine.read(geometry := trainer.lines[line].geometry)
        if not head:
            return {0.0: prior.decode(hypothesis.slots)}
        doubts, whole = (
            head.opinions(geometry, hypothesis, doubt) for doubt in (engine.profile.doubt, np.inf)
        )
        return {
            weight: prior.decode(head.revised(hypothesis.slots, doubts if weight < 1 else whole, weight))
            for weight in VOTES
        }

    lines = validation + mislabelled
    readings = dict(zip(lines, parallel_map(read, lines), strict=True))

    marked = [(readings[line], spelling.symbols[line]) for line in validation]
    weight = _best_weight(marked, usual_vote) if head else 0.0
    tried = [readings[line][weight] for line in validation]
    odds = np.multiply(engine.profile.odds, [engine.profile.extremising if 0 < weight < 1 else 1, 1])
    calibration = Calibration.fit(tried, [spelling.symbols[line] for line in validation], odds)
    least, backwards = engine.profile.min_confidence, spelling.right_to_left
    words = {
        line: words_of(readings[line][weight], alphabet, backwards, calibration, least) for line in lines
    }
    refused = [word.text != word.guess for line in validation for word in words[line]]
    record = LineRecord(
        ~trainer.real,
        np.isin(np.arange(len(typed)), validation),
        np.isin(np.arange(len(typed)), mislabelled),
        [" ".join(word.guess for word in words.get(line, ())) for line in range(len(typed))],
        sum(refused) / max(len(refused), 1),
    )
    return replace(head, weight=weight) if head and weight else None, calibration, record
