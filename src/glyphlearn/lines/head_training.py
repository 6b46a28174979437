"""Training the head: the backbone runs once on each line and its distorted copies, and CTC does the rest."""

import unicodedata
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import parallel_map
from glyphlearn.lines.alphabet import COMMON, scripts_of
from glyphlearn.lines.head import ARCHITECTURE, ZOOM, Head, line_image
from glyphlearn.lines.network import Network
from glyphlearn.lines.normalise import normalise
from glyphlearn.lines.optimiser import Optimiser, Sample, Schedule
from glyphlearn.lines.survey import TaughtLine
from glyphlearn.lines.synthetic_marks import with_point
from glyphlearn.lines.training import WELL_READ, Trainer
from glyphlearn.pretrained.recogniser import Backbone
from glyphlearn.progress import Progress

# Pixels of width that the backbone runs on, which take most of the time: with distorted copies, and at most.
BUDGET, MOST = 130_000, 800_000
COPIES = 8  # of a line, at most
POINTED = 0.5  # the share of the copies of a value with no decimal point that get one
BATCH_FRAMES = 256
BASE_STEPS, FRAMES_A_STEP = 150, 80  # steps: so many, and one more for so many frames of features
RATE, WEIGHT_DECAY, DROPOUT = 2e-3, 1.0, 0.3
STARTER_SCRIPTS = {"Latn", "Grek", "Cyrl"}


class HeadTrainer:
    """Trains `head` on a `Trainer`'s lines, in the normalisations that it found for them."""

    def __init__(
        self,
        backbone: Backbone,
        trainer: Trainer,
        rng: np.random.Generator,
        progress: Progress,
        effort: float = 1,
    ) -> None:
        engine, lines = trainer.engine, trainer.lines
        across = [normalisation.across for normalisation in trainer.normalisations]
        widths = np.divide([line.geometry.grey.shape[1] for line in lines], across) * ZOOM
        order = np.tile(rng.permutation(len(lines)), COPIES)
        spent = widths[order].cumsum()
        self.owners = order[spent <= np.clip(max(widths.sum() + 1, effort * BUDGET), spent[0], MOST)]

        def features(job: tuple[int, np.random.Generator]) -> tuple[NDArray, NDArray]:
            number, own = job
            line, is_copy = self.owners[number], number >= len(lines)
            geometry, text = _with_new_point(trainer, line, own) if is_copy else lines[line]
            image = line_image(geometry, trainer.normalisations[line], own if is_copy else None)
            return np.hstack(backbone(image)).astype(np.float16), text

        self.features, self.texts, self.progress = list[NDArray](), list[NDArray](), progress
        for each, text in parallel_map(features, enumerate(rng.spawn(len(self.owners)))):
            self.features.append(each)
            self.texts.append(text)
            progress("Running the pretrained network", len(self.features) / len(self.owners))
        some = np.concatenate(self.features[:100], dtype=np.float32)
        steps = BASE_STEPS + sum(map(len, self.features)) // FRAMES_A_STEP
        network = Network.random(ARCHITECTURE, engine.network.classes, rng)
        self.optimiser = Optimiser(network, Schedule(steps, RATE, WEIGHT_DECAY, DROPOUT), rng)
        self.head = Head(
            backbone,
            engine.alphabet + engine.outsiders,
            len(engine.alphabet),
            rest_of_scripts(engine.alphabet, backbone.characters) if engine.profile.open_alphabet else [],
            np.array([some.mean(axis=0), some.std(axis=0) + 0.1 * some.std() + 1e-3]),
            self.optimiser.network,
            backbone.fingerprint,
        )

    def train(self, until: float, left_out: Sequence[int]) -> None:
        """Train until that share of the steps is done."""
        fits = [len(each) > len(text) for each, text in zip(self.features, self.texts, strict=True)]
        usable, optimiser = np.flatnonzero(~np.isin(self.owners, left_out) & fits), self.optimiser
        for _ in optimiser.train(partial(self._sample, usable), until) if len(usable) else ():
            self.progress("Teaching the pretrained network", optimiser.done / optimiser.schedule.steps)

    def _sample(self, usable: NDArray, rng: np.random.Generator) -> Sample:
        """Return some whole lines end to end. A symbol may lie anywhere in its line."""
        features, texts = list[NDArray](), []
        while sum(map(len, features)) < BATCH_FRAMES:
            features.append(self.features[chosen := rng.choice(usable)])
            texts.append(self.texts[chosen])
        frames, stock = self.head.inputs(np.concatenate(features, dtype=np.float32), extras=False)
        frames *= (rng.random(frames.shape, np.float32) > DROPOUT) / np.float32(1 - DROPOUT)
        bounds, counts = np.cumsum([0, *map(len, features)]), list(map(len, texts))
        return Sample(
            frames, np.concatenate(texts), bounds[:-1].repeat(counts), bounds[1:].repeat(counts), stock
        )


def _with_new_point(trainer: Trainer, number: int, rng: np.random.Generator) -> TaughtLine:
    """Return a taught line, perhaps with a decimal point drawn in, if it is a value that has none.

    Where few lines show a point, the head would otherwise learn to overrule the backbone that sees one.
    """
    line, spelling, normalisation = trainer.lines[number], trainer.spelling, trainer.normalisations[number]
    text = [spelling.clusters[cluster] for cluster in spelling.texts[number]]
    gaps = [n for n, pair in enumerate(pairwise(text)) if all(map(str.isdigit, pair))]
    is_wanted = trainer.engine.profile.photographed and "." in spelling.clusters and "." not in text
    if not is_wanted or not gaps or trainer.errors[number] > WELL_READ or rng.random() > POINTED:
        return line
    gap, geometry = rng.choice(gaps), line.geometry
    spans = trainer.spans[number][gap : gap + 2]
    grey = with_point(geometry.grey, normalisation.light, normalise(geometry, normalisation), spans, rng)
    symbols = np.insert(line.symbols, len("".join(text[: gap + 1])), spelling.alphabet.index("."))
    return TaughtLine(geometry._replace(grey=grey), symbols)


def rest_of_scripts(alphabet: Sequence[str], characters: Sequence[str]) -> list[str]:
    """Return the `characters` of an alphabet's large scripts, such as Han, that it lacks."""
    if not (large := set(scripts_of(alphabet)) - COMMON - STARTER_SCRIPTS):
        return []
    known = set(alphabet)
    lacking = [character for character in characters if len(character) == 1 and character not in known]
    return [
        character
        for character, script in zip(lacking, scripts_of(lacking), strict=True)
        if script in large
        or (unicodedata.category(character)[0] == "P" and unicodedata.east_asian_width(character) in "FW")
    ]
