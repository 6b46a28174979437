"""Train the starter on drawn lines, normalised and augmented just as taught lines are."""

import multiprocessing
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from glyphlearn._compute.threads import serial_libraries
from glyphlearn.lines.augment import AugmentationSettings, Augmenter
from glyphlearn.lines.geometry import find_geometry
from glyphlearn.lines.network import Network
from glyphlearn.lines.normalise import MARGIN, Normalisation, normalise, packed
from glyphlearn.lines.optimiser import Optimiser, Schedule
from glyphlearn.lines.sizing import PITCH, REACH
from glyphlearn.lines.starter import ARCHITECTURE, Starter
from glyphlearn.lines.twins import TWINS
from numpy.typing import NDArray

from starter.draw import SCANS, Corpus
from starter.texts import ALPHABET

SHAPES = [character for character in ALPHABET if character not in TWINS]

# The lines are worn already, so augmentation mostly stands for errors in finding their size and centre.
AUGMENTATION = AugmentationSettings(
    widen=0.15,
    heighten=0.08,
    lift=1.2,
    shear=0.08,
    noise=0.04,
    fade=0.05,
    decimal_points=0,
    small_print=0,
    rarity=0.25,
    rejects=0.008,
    columns=20_000,
    runs=48,
    run_length=8,
)
RATE, WEIGHT_DECAY = 5e-3, 0.04
PHOTO_WEIGHT = 1.7  # in sampling, which goes by characters, of which a photo has few
CAPITALS = 14, 27  # pixels of height in a normalised line; outside them, its geometry was misjudged

_corpus: Corpus


class TrainingLine(NamedTuple):
    """A drawn line, normalised and packed, with the (len(text), 2) columns of its characters."""

    image: NDArray[np.int8]
    text: str
    spans: NDArray
    photographed: bool


def draw_lines(corpus: Corpus, count: int) -> list[TrainingLine]:
    global _corpus
    _corpus = corpus
    _training_line(0)  # compiles the kernels once, for all processes
    with multiprocessing.get_context("fork").Pool() as pool:
        return pool.map(_training_line, range(count), 100)


def _training_line(seed: int) -> TrainingLine:
    line, rng = _corpus.line(seed), np.random.default_rng(seed)
    geometry, height = find_geometry(line.grey), line.bottom - line.top
    down = geometry.size * geometry.reach / REACH
    centre = geometry.centre[len(geometry.centre) // 2]
    if not (CAPITALS[0] < height / down < CAPITALS[1] and 0.25 < (line.bottom - centre) / height < 0.62):
        down, shift = height / rng.uniform(18, 23), line.bottom - rng.uniform(0.35, 0.5) * height - centre
        geometry = geometry._replace(centre=geometry.centre + shift)
    # Teaching brings the pitch into a range, while reading with the starter leaves it as it is.
    pitch = np.ptp(line.edges) / len(line.text) / down
    across = down * (pitch / np.clip(pitch, *PITCH)) ** rng.uniform(0.2, 1)
    normalised = normalise(geometry, Normalisation(down, across, line.light, geometry.length > 2.5))
    spans = line.edges / normalised.across + MARGIN
    return TrainingLine(packed(normalised.ink), line.text, spans, line.style not in SCANS)


def train(lines: Sequence[TrainingLine], steps: int, report: Callable[[str, Starter], None]) -> Starter:
    """Train a new network. Now and then, `report` gets a line of text and the weights so far."""
    rng, began = np.random.default_rng(0), time.monotonic()
    images, spans = [line.image for line in lines], [line.spans for line in lines]
    texts = [np.array([SHAPES.index(TWINS.get(c, c)) for c in line.text]) for line in lines]
    weights = [PHOTO_WEIGHT if line.photographed else 1 for line in lines]
    classes = len(SHAPES) + 2
    spellings = [[symbol] for symbol in range(len(SHAPES))]
    augmenter = Augmenter(images, texts, spans, SHAPES, spellings, classes, AUGMENTATION)
    symbols = np.concatenate(texts)
    widths = np.bincount(symbols, np.diff(np.concatenate(spans))[:, 0]) / np.bincount(symbols).clip(1)

    network = Network.random(ARCHITECTURE, classes, rng)
    network.layers[-1][-1, -1] = 7  # most frames are blank
    schedule = Schedule(steps, RATE, WEIGHT_DECAY, muon=True, warm_up=100, averaged=0.02)
    optimiser, losses = Optimiser(network, schedule, rng), []
    sample = partial(augmenter.sample, augmenter.sampling_distribution(np.array(weights)))
    starter = Starter(SHAPES, widths, optimiser.network)
    with serial_libraries:
        for loss in optimiser.train(sample, 1):
            losses.append(loss)
            if optimiser.done % 500 == 0:
                minutes = (time.monotonic() - began) / 60
                report(
                    f"step {optimiser.done}, {minutes:.1f} min: loss {np.mean(losses[-500:]):.4f}", starter
                )
    # A character that no line happened to show was not learnt.
    return starter.only([SHAPES[symbol] for symbol in np.unique(symbols)])
