"""Training the head: the backbone runs once on each line and its distorted copies, and CTC does the rest."""

import unicodedata
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import parallel_map
from glyphlearn.lines.alphabet import COMMON, scripts_of
from glyphlearn.lines.head import ARCHITECTURE, ZOOM, Head, line_image
from glyphlearn.lines.network import Network
from glyphlearn.lines.optimiser import Optimiser, Sample, Schedule
from glyphlearn.lines.training import Trainer
from glyphlearn.pretrained.recogniser import Backbone
from glyphlearn.progress import Progress

# Pixels of width that the backbone runs on, which take most of the time: with distorted copies, and at most.
BUDGET, MOST = 130_000, 800_000
COPIES = 8  # of a line, at most
BATCH_FRAMES = 256
BASE_STEPS, FRAMES_A_STEP = 150, 80  # steps: so many, and one more for so many frames of features
RATE, WEIGHT_DECAY, DROPOUT = 2e-3, 1.0, 0.3
STARTER_SCRIPTS = {"Latn", "Grek", "Cyrl"}


class HeadTrainer:
    """Trains `head` on a `Trainer`'s lines, in the normalisations that it found for them."""

    def __init__(
        self, backbone: Backbone, trainer: Trainer, rng: np.random.Generator, progress: Progress
    ) -> None:
        engine, lines = (
            trainer.engine,
            [
                (line.geometry, chosen)
                for line, chosen in zip(trainer.lines, trainer.normalisations, strict=True)
            ],
        )
        widths = np.array([geometry.grey.shape[1] / chosen.across * ZOOM for geometry, chosen in lines])
        order = np.tile(rng.permutation(len(lines)), COPIES)
        spent = widths[order].cumsum()
        self.owners = order[spent <= np.clip(max(widths.sum() + 1, BUDGET), spent[0], MOST)]

        def features(job: tuple[int, np.random.Generator]) -> NDArray:
            number, own = job
            geometry, normalisation = lines[self.owners[number]]
            image = line_image(geometry, normalisation, own if number >= len(lines) else None)
            return np.hstack(backbone(image)).astype(np.float16)

        self.features, self.texts, self.progress = list[NDArray](), trainer.spelling.symbols, progress
        for each in parallel_map(features, enumerate(rng.spawn(len(self.owners)))):
            self.features.append(each)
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
        fits = [len(self.features[n]) > len(self.texts[line]) for n, line in enumerate(self.owners)]
        usable, optimiser = np.flatnonzero(~np.isin(self.owners, left_out) & fits), self.optimiser
        for _ in optimiser.train(partial(self._sample, usable), until) if len(usable) else ():
            self.progress("Teaching the pretrained network", optimiser.done / optimiser.schedule.steps)

    def _sample(self, usable: NDArray, rng: np.random.Generator) -> Sample:
        """Return some whole lines end to end. A symbol may lie anywhere in its line."""
        features, texts = list[NDArray](), []
        while sum(map(len, features)) < BATCH_FRAMES:
            features.append(self.features[chosen := rng.choice(usable)])
            texts.append(self.texts[self.owners[chosen]])
        frames, stock = self.head.inputs(np.concatenate(features, dtype=np.float32), extras=False)
        frames *= (rng.random(frames.shape, np.float32) > DROPOUT) / np.float32(1 - DROPOUT)
        bounds, counts = np.cumsum([0, *map(len, features)]), list(map(len, texts))
        return Sample(
            frames, np.concatenate(texts), bounds[:-1].repeat(counts), bounds[1:].repeat(counts), stock
        )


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
