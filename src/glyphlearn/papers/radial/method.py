"""`--method lvq`, `mlvq` and `tlvq`: prototypes of the radial codes of the examples and their variations."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from glyphlearn.images.variations import vary
from glyphlearn.papers.adapter import INK, Adapter, Advance
from glyphlearn.papers.prototypes import FAR
from glyphlearn.papers.radial import lvq
from glyphlearn.papers.radial.code import RINGS, SECTORS, radial_codes
from glyphlearn.papers.radial.lvq import Cascade, PrototypeLayer
from glyphlearn.stored import Stored, nested

VARIATIONS_PER_CLASS = 200  # the most that the paper teaches
MAX_COPIES, MAX_VARIATIONS = 100, 30_000  # of one example and of all: more add time, and little else
SCALES, DEGREES = (0.8, 1.25), 12  # milder than the paper's variations, as real examples vary already


class RadialMethod(Adapter[Cascade]):
    """Labelled prototypes of radial codes. A subclass says how they are found, and gives its `name`."""

    side = 48  # so that the cells of the innermost ring still hold several pixels
    name: ClassVar[str]

    @classmethod
    @abstractmethod
    def quantise(cls, codes: NDArray, classes: NDArray, rng: np.random.Generator) -> Cascade:
        """Learn prototypes of the (n, 60) codes."""

    @classmethod
    def learn(
        cls, patches: NDArray, classes: NDArray, rng: np.random.Generator, progress: Advance
    ) -> Cascade:
        codes, wanted = [radial_codes(patches > INK)[0]], VARIATIONS_PER_CLASS * (int(classes.max()) + 1)
        copies = min(MAX_COPIES, min(wanted, MAX_VARIATIONS) // len(patches))
        for copy in range(copies):
            codes.append(radial_codes(vary(patches, 1, rng, SCALES, DEGREES) > INK)[0])
            progress(copy / copies)
        return cls.quantise(np.concatenate(codes), np.tile(classes, len(codes)), rng)

    @staticmethod
    def affinities(learnt: Cascade, patches: NDArray) -> NDArray:
        return -np.sqrt(learnt.distances(radial_codes(patches > INK)[0]))

    def summary(self) -> str:
        sizes = " + ".join(str(len(layer.labels)) for layer in self.learnt.layers)
        return f"{self.name} on radial codes, with {sizes} prototypes"

    def learnt_arrays(self) -> dict[str, NDArray]:
        layers = (nested(str(number), layer._asdict()) for number, layer in enumerate(self.learnt.layers))
        return {name: array for arrays in layers for name, array in arrays.items()}

    @classmethod
    def restore(cls, stored: Stored, classes: NDArray) -> Cascade:
        layers: list[PrototypeLayer] = []
        while not layers or stored.has(f"{len(layers)}/labels"):
            part = stored.under(str(len(layers)))
            labels = part.take("labels", np.int64, (None,), (0, classes.max()))
            prototypes = part.take("prototypes", np.float32, (len(labels), SECTORS * RINGS), (-10, 10))
            radii = part.take("radii", np.float32, labels.shape, (0, float(FAR)))
            layers.append(PrototypeLayer(prototypes, labels, radii))
        stored.require((layers[-1].radii == FAR).all(), "layers")
        return Cascade(layers, int(classes.max()) + 1)


class Lvq(RadialMethod):
    name = "LVQ"

    @classmethod
    def quantise(cls, codes: NDArray, classes: NDArray, rng: np.random.Generator) -> Cascade:
        return Cascade.quantise(codes, classes, lvq.PROTOTYPES_PER_CLASS, lvq.PLAIN_SCHEDULE, rng)


class Mlvq(RadialMethod):
    name, schedule = "MLVQ", lvq.PLAIN_SCHEDULE

    @classmethod
    def quantise(cls, codes: NDArray, classes: NDArray, rng: np.random.Generator) -> Cascade:
        return Cascade.construct(codes, classes, lvq.MAX_LAYERS, cls.schedule, rng)


class Tlvq(Mlvq):
    name, schedule = "TLVQ", lvq.THERMAL_SCHEDULE
