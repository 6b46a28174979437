"""Match the lines found on a page with the lines of its transcription, by what a network reads in them.

The starter reads first. Where it cannot, lines are matched by their places and word gaps, a network learns
from those to read roughly, and they are matched again.
"""

import logging
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from glyphlearn._compute.threads import parallel_map, serial_libraries
from glyphlearn.datasets.examples import Examples
from glyphlearn.direction import is_right_to_left
from glyphlearn.errors import SourceError
from glyphlearn.lines.alphabet import base_of, spelt, visual_clusters
from glyphlearn.lines.confusion import monotonic_pairs
from glyphlearn.lines.engine import LineEngine
from glyphlearn.lines.geometry import find_geometry
from glyphlearn.lines.mismatch import why_unmatched
from glyphlearn.lines.recogniser import LineRecogniser
from glyphlearn.lines.sizing import SizePrior
from glyphlearn.lines.training import REVIEW_AT, Trainer
from glyphlearn.lines.transcribed import TranscribedLine, TranscribedPage
from glyphlearn.lines.twins import TWINS
from glyphlearn.lines.word_shapes import WordShape, pitch_of, shape_fit
from glyphlearn.progress import Progress
from glyphlearn.results import REFUSED

ROUNDS = 3  # of training and matching, at most
KNOWN_LINES = 200  # of those taught before that join the training; more only slow it
TRUSTED_LINES = 40  # from which training does without the lines that only their places match
SURE_MATCH = 0.7  # the similarity that a clear reading must have, and at which lines match out of order
LEAST_MATCH = 0.4  # the similarity that a rough reading must have
CHANCE = 0.7  # the quantile of all a page's similarities that unrelated lines reach
PLACE = 0.2  # the similarity that the right length and word gaps are worth
BETTER_MATCH = 0.15  # by which a sure match elsewhere must be more similar to rule out one in order
MISMATCH = 0.5  # of the median similarity of the matches, under which one is wrong
CLEAR = 0.3  # the doubt for each character under which a reading is clear
KNOWN_SCRIPT = 0.8  # the share of a page's characters that a network must have, for any reading to be clear
SHORT = 5  # characters, under which a reading says little
ENOUGH = 0.9  # of the matches that are sure, or unchanged by reading; short of it, reading is learnt again

logger = logging.getLogger("glyphlearn")


class Matching(NamedTuple):
    """A page's `typed` and `read` lines as they are compared, and each matched pair's similarity.

    `pending` counts the typed lines that a better reading may yet match, or match surely. `fit` is the
    mean of how well each typed line's length and word gaps agree with those of its match.
    """

    typed: list[str]
    read: list[str]
    pairs: dict[tuple[int, int], float]
    pending: int = 0
    fit: float = 0.0

    @property
    def sure(self) -> list[tuple[int, int]]:
        return [pair for pair, alike in self.pairs.items() if alike > SURE_MATCH]


def match_pages(
    pages: list[TranscribedPage], sure: list[TranscribedLine], known: Examples | None, progress: Progress
) -> list[TranscribedLine]:
    """Return the pages' matched lines, and say why any are left out.

    If reading has to be learnt, the `sure` lines and the `known` examples are trained on too.
    """
    right_to_left = is_right_to_left([text for page in pages for text in page.typed])

    def matched(engine: LineEngine) -> list[Matching]:
        return list(parallel_map(partial(match_page, engine, right_to_left), pages))

    progress("Matching lines", 0)
    with serial_libraries:
        matchings = matched(LineRecogniser.starter().engine)
        for _ in range(ROUNDS):
            settled, pending = np.sum([(len(each.sure), each.pending) for each in matchings], axis=0)
            if settled >= ENOUGH * (settled + pending) or not (
                sure or known or any(m.pairs for m in matchings)
            ):
                break
            before, matchings = matchings, matched(_rough_reader(pages, matchings, sure, known, progress))
            kept = sum(len(old.pairs.keys() & new.pairs) for old, new in zip(before, matchings, strict=True))
            if kept >= ENOUGH * sum(len(each.pairs) for each in matchings):
                break
    matchings = _without_mismatches(matchings)
    lines = [line for page, each in zip(pages, matchings, strict=True) for line in page.lines(each.pairs)]
    readings = {page.name: each.read for page, each in zip(pages, matchings, strict=True)}
    for page, each in zip(pages, matchings, strict=True):
        missed = sorted(set(range(len(page.typed))) - {typed for typed, _ in each.pairs})
        spare = sorted(set(range(len(page.found))) - {found for _, found in each.pairs})
        if not missed:
            continue
        why = why_unmatched(
            [each.typed[n] for n in missed], [each.read[n] for n in spare], page.name, readings
        )
        if not (lines or sure or known):
            raise SourceError(f"no typed line matches a line of the image. {why}", page.name)
        listed = ", ".join(
            [f"{n + 1} ({page.typed[n][:30]!r})" for n in missed[:5]] + ["..."] * (len(missed) > 5)
        )
        logger.warning(
            "%s: left out %d of %d typed lines: %s. %s", page.name, len(missed), len(page.typed), listed, why
        )
    return lines


def _without_mismatches(matchings: list[Matching]) -> list[Matching]:
    """Drop the pairs that only their places made, if they read far worse than most do."""
    usual = np.median([alike for each in matchings for alike in each.pairs.values()] or [0])
    least = MISMATCH * usual if usual > LEAST_MATCH else 0  # A network that cannot read yet is no judge.

    def fitting(each: Matching) -> dict[tuple[int, int], float]:
        return {
            p: alike for p, alike in each.pairs.items() if alike >= least or len(each.typed[p[0]]) < SHORT
        }

    return [each._replace(pairs=fitting(each)) for each in matchings]


def _rough_reader(
    pages: list[TranscribedPage],
    matchings: list[Matching],
    sure: list[TranscribedLine],
    known: Examples | None,
    progress: Progress,
) -> LineEngine:
    """Train for a share of the steps: enough to read, and too few to learn wrong matches by heart."""
    lines = [(line.geometry, line.text) for line in sure]
    if known:
        last = range(len(known))[-KNOWN_LINES:]
        lines += [(find_geometry(known.pictures.picture(n).pixels), known.labels[n]) for n in last]
    are_enough = len(lines) + sum(len(each.sure) for each in matchings) >= TRUSTED_LINES
    for page, each in zip(pages, matchings, strict=True):
        pairs = [pair for pair, alike in each.pairs.items() if alike > LEAST_MATCH or not are_enough]
        lines += [(line.geometry, line.text) for line in page.lines(pairs)]
    geometries, texts = zip(*lines, strict=True)
    trainer = Trainer(
        geometries,
        texts,
        np.ones(len(lines), bool),
        np.random.default_rng(0),
        lambda _, done: progress("Matching lines", min(done / REVIEW_AT, 1)),
    )
    trainer.train(REVIEW_AT)
    return trainer.engine


def match_page(engine: LineEngine, right_to_left: bool, page: TranscribedPage) -> Matching:
    """Pair a page's lines by what the engine reads, and in order by their places and word gaps."""
    visual = [spelt(visual_clusters(text, right_to_left), right_to_left) for text in page.typed]
    typed, expected = list(map(_folded, visual)), list(map(WordShape.of_text, visual))
    if not page.found:
        return Matching(typed, [], {})
    usual, symbols = SizePrior.of(page.found), np.array([*engine.alphabet, REFUSED])
    read, clear, shapes = [], [], []
    for line in page.found:
        hypothesis = engine.first_hypothesis(line, engine.sizing.normalisation(line, usual))
        read.append(_folded("".join(symbols[hypothesis.slots.best_path()[1]])))
        shapes.append(WordShape.of_ink(hypothesis.normalised.ink))
        count, doubt = hypothesis.doubt()
        clear.append(count >= SHORT and doubt < CLEAR * count)
    alphabet = set(_folded("".join(engine.alphabet)))
    is_clear = np.array(clear) & (np.mean([c in alphabet for c in "".join(typed)]) > KNOWN_SCRIPT)
    alike = cdist(typed, read, scorer=Levenshtein.normalized_similarity)
    is_sure = (alike > SURE_MATCH) & np.array([len(text) >= SHORT for text in typed])[:, None]

    # A line that cannot be read yet, such as a page number, can still match by its place and shape.
    chance = min(np.quantile(alike, CHANCE), LEAST_MATCH)
    fits = shape_fit(expected, shapes, pitch_of(expected, shapes))
    rough = np.maximum(alike - chance, 0) + PLACE * fits
    gains = np.where(is_clear & (alike <= SURE_MATCH), -1, rough)
    best = np.where(is_sure, alike, 0) - BETTER_MATCH
    gains[(alike < best.max(axis=0)) | (alike < best.max(axis=1, keepdims=True))] = -1
    pairs = dict(monotonic_pairs(gains))
    # Columns and margin notes may have been typed in another order. A line like many is no match.
    runners_up = np.sort(np.c_[alike, np.zeros(len(typed))], axis=1)[:, -2:-1]
    is_sure &= (alike > 1 - BETTER_MATCH) | (alike > runners_up + BETTER_MATCH)
    for row, column in sorted(np.argwhere(is_sure).tolist(), key=lambda pair: -alike[*pair]):
        if row not in pairs and column not in pairs.values():
            pairs[row] = column
    unclear = len(set(np.flatnonzero(~is_clear)) - set(pairs.values()))
    pending = min(len(typed) - len(pairs), unclear) + sum(alike[pair] <= SURE_MATCH for pair in pairs.items())
    fit = sum(fits[pair] for pair in pairs.items()) / len(typed)
    return Matching(typed, read, {pair: float(alike[pair]) for pair in sorted(pairs.items())}, pending, fit)


def _folded(text: str) -> str:
    """Return a text without the accents, case and spaces in which a rough reading may differ from it."""
    return "".join(map(_plain, text.replace(" ", "")))


@cache
def _plain(symbol: str) -> str:
    return base_of(TWINS.get(symbol, symbol)).lower()
