"""Match the lines found on a page with the lines of its transcription, by learning to read them roughly."""

import logging
from functools import partial

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from glyphlearn._compute.threads import parallel_map, serial_libraries
from glyphlearn.datasets.examples import Examples
from glyphlearn.lines.alphabet import spelt, visual_clusters
from glyphlearn.lines.confusion import monotonic_pairs
from glyphlearn.lines.engine import LineEngine
from glyphlearn.lines.examples import TranscribedLine, TranscribedPage
from glyphlearn.lines.geometry import find_geometry
from glyphlearn.lines.sizing import SizePrior
from glyphlearn.lines.training import REVIEW_AT, Trainer
from glyphlearn.progress import Progress
from glyphlearn.results import REFUSED

ROUNDS = 3  # of training and matching, at most
KNOWN_LINES = 200  # of those taught before that join the training; more only slow it
SURE_MATCH = 0.75  # the similarity at which lines match even out of order
WIDTH_DOUBT = 0.15  # of a line's log width, given its number of characters
LEAST_MATCH = 0.4  # of a typed line with a rough reading of a found one
ENOUGH = 0.9  # of the matches unchanged by reading; short of it, the reading is learnt again

logger = logging.getLogger("glyphlearn")


def match_pages(
    pages: list[TranscribedPage], sure: list[TranscribedLine], known: Examples | None, progress: Progress
) -> list[TranscribedLine]:
    """Return the pages' lines, matched first by length and then by a network trained on those matches.

    The `sure` lines and the `known` examples are trained on too.
    """
    if known:
        sure = sure + [
            TranscribedLine("", known.labels[n], find_geometry(known.pictures.picture(n).pixels))
            for n in range(len(known))[-KNOWN_LINES:]
        ]
    widths = [line.right - line.left for page in pages for line in page.found]
    lengths = [len(text) for page in pages for text in page.typed]
    pitch = np.quantile(widths or [1], 0.75) / np.quantile(lengths, 0.75)
    matches = [monotonic_pairs(_length_fit(page, pitch)) for page in pages]
    for _ in range(ROUNDS):
        lines = sure + [
            line for page, pairs in zip(pages, matches, strict=True) for line in page.lines(pairs)
        ]
        if not lines:
            break
        with serial_libraries:
            trainer = Trainer(
                [line.geometry for line in lines],
                [line.text for line in lines],
                np.ones(len(lines), bool),
                np.random.default_rng(0),
                lambda _, done: progress("Matching lines", min(done / REVIEW_AT, 1)),
            )
            trainer.train(REVIEW_AT)
            match = partial(_match_by_reading, trainer.engine, trainer.spelling.right_to_left, pitch)
            before, matches = matches, list(parallel_map(match, pages))
        if sum(len(set(old) & set(new)) for old, new in zip(before, matches, strict=True)) >= ENOUGH * sum(
            map(len, matches)
        ):
            break
    for page, pairs in zip(pages, matches, strict=True):
        if missed := sorted(set(range(len(page.typed))) - {typed for typed, _ in pairs}):
            listed = ", ".join(f"{line + 1} ({page.typed[line][:30]!r})" for line in missed[:5]) + ", ..." * (
                len(missed) > 5
            )
            logger.warning(
                "%s: left out %d of %d typed lines, not found in the image: %s",
                page.name,
                len(missed),
                len(page.typed),
                listed,
            )
    return [line for page, pairs in zip(pages, matches, strict=True) for line in page.lines(pairs)]


def _length_fit(page: TranscribedPage, pitch: float) -> NDArray:
    """Return (typed, found) scores: near 1 where the widths agree, and under 0 where they cannot."""
    lengths = np.array([len(text) for text in page.typed])[:, None]
    widths = np.array([line.right - line.left for line in page.found]) / pitch
    return 1 - abs(np.log((widths + 2) / (lengths + 2))) / (3 * WIDTH_DOUBT)


def _match_by_reading(
    engine: LineEngine, right_to_left: bool, pitch: float, page: TranscribedPage
) -> list[tuple[int, int]]:
    if not page.found:
        return []
    usual = SizePrior.of(page.found)
    symbols, read = np.array([*engine.alphabet, REFUSED]), []
    for line in page.found:
        _, path = engine.hypothesis(line, engine.sizing.normalisation(line, usual)).slots.best_path()
        read.append("".join(symbols[path]).strip())
    typed = [spelt(visual_clusters(text, right_to_left), right_to_left) for text in page.typed]
    alike = cdist(typed, read, scorer=Levenshtein.normalized_similarity)
    # A line of characters that are not learnt yet, such as a page number, can still match by its place.
    pairs = monotonic_pairs(np.maximum(alike - LEAST_MATCH, 0.05 * _length_fit(page, pitch)))
    short = np.array([len(text) < 5 for text in typed])[:, None]
    # Columns and margin notes may have been typed in another order.
    for line, found in zip(*np.nonzero((alike > SURE_MATCH) & ~short), strict=True):
        if all(line != a and found != b for a, b in pairs):
            pairs.append((int(line), int(found)))
    return sorted(pairs)
