"""The papers' methods as `--method` offers them, with settings that suit a few examples as well as many."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.vectors import BITS, WORDS
from glyphlearn.glyphs.similarity import ranks
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.images.morphology import median
from glyphlearn.images.variations import DISTORTIONS, vary
from glyphlearn.papers.adapter import Adapter
from glyphlearn.papers.art.matcher import Templates, pack
from glyphlearn.papers.gng.drawings import Drawings, Network, Plan, ink_points
from glyphlearn.papers.pcnc.brightness import BrightnessTests, LiraCode, Wiring, usual_points
from glyphlearn.papers.pcnc.permutation import PermutationEncoder
from glyphlearn.papers.pcnc.reserve import ReservePerceptron, Schedule, blank_weights
from glyphlearn.papers.prototypes import FAR, least_by_class
from glyphlearn.papers.radial.code import radial_codes
from glyphlearn.papers.radial.lvq import Cascade, Layer, Training
from glyphlearn.papers.som import kohonen as som
from glyphlearn.stored import Stored, nested

Advance = Callable[[float], None]

INK = 127  # a patch's pixels over this are ink
ENOUGH = 30_000  # samples, distorted copies included, past which copies add more time than they are worth


@dataclass(frozen=True)
class _Coded:
    """PCNC and LIRA differ only in their code."""

    side: ClassVar[int] = 32
    binary: ClassVar[bool] = False
    wiring: ClassVar[Wiring]

    perceptron: ReservePerceptron

    @classmethod
    def _trained(
        cls,
        code: LiraCode | PermutationEncoder,
        patches: NDArray,
        classes: NDArray,
        rng: np.random.Generator,
        progress: Advance,
    ) -> Self:
        moves = DISTORTIONS["both"]
        few = len(patches) * len(moves) <= ENOUGH
        schedule = Schedule(0.3, 20, 0.0) if few else Schedule(0.1, 10, 0.002)
        moves = moves if few else DISTORTIONS["none"]
        return cls(ReservePerceptron.fit(code, patches, classes, moves, schedule, rng, progress))

    def affinities(self, patches: NDArray) -> NDArray:
        return self.perceptron.excitations(patches)

    def _arrays(self, tests: BrightnessTests) -> dict[str, NDArray]:
        return vars(tests) | {"weights": self.perceptron.weights[:, : self.perceptron.classes]}

    @classmethod
    def _stored_tests(cls, stored: Stored, reach: int) -> BrightnessTests:
        shape = cls.wiring.descriptors // BITS, cls.wiring.shared
        places = stored.take("places", np.int64, (*shape, 3), (0, reach - 1))
        stored.require(not places[:, :, 2].any(), "places")
        return BrightnessTests(places, stored.take("masks", np.uint64, (*shape, cls.wiring.levels, WORDS)))

    @classmethod
    def _restored(cls, code: LiraCode | PermutationEncoder, stored: Stored, classes: NDArray) -> Self:
        count = int(classes.max()) + 1
        weights = blank_weights(code.bits, count)
        weights[:, :count] = stored.take("weights", np.int16, (code.bits, count))
        return cls(ReservePerceptron(code, weights, count))


class _Pcnc(_Coded):
    wiring = Wiring(2048, (11, 11), on=3, off=6)
    bits, ones, distance, binding = 81_920, 16, 8, 5

    @classmethod
    def fit(cls, patches: NDArray, classes: NDArray, rng: np.random.Generator, progress: Advance) -> Self:
        code = PermutationEncoder.drawn(
            patches.shape[1:],
            cls.wiring,
            rng,
            points=usual_points(patches),
            bits=cls.bits,
            ones=cls.ones,
            distance=cls.distance,
            binding=cls.binding,
        )
        return cls._trained(code, patches, classes, rng, progress)

    @property
    def _code(self) -> PermutationEncoder:
        assert isinstance(self.perceptron.encode, PermutationEncoder)
        return self.perceptron.encode

    def describe(self) -> str:
        return f"a permutation code at points of high {self._code.points[0]}"

    def to_arrays(self) -> dict[str, NDArray]:
        code = self._code
        own = {
            "ones": code.masks,
            "permutations": code.permutations,
            code.points[0]: np.array(code.points[1]),
        }
        return self._arrays(code.tests) | own

    @classmethod
    def from_arrays(cls, stored: Stored, classes: NDArray) -> Self:
        by, window = "brightness" if stored.has("brightness") else "gradient", cls.wiring.window[0]
        code = PermutationEncoder(
            (cls.side, cls.side),
            cls._stored_tests(stored, window),
            window // 2,
            (by, float(stored.take(by, np.float64, (), (0, 255)))),
            stored.take("ones", np.int32, (cls.wiring.descriptors, cls.ones), (0, cls.bits - 1)),
            stored.take("permutations", np.int32, (2, cls.bits), (0, cls.bits - 1)),
            cls.distance,
            cls.binding,
        )
        return cls._restored(code, stored, classes)


class _Lira(_Coded):
    wiring = Wiring(65_536, (10, 10), on=3, off=3)

    @classmethod
    def fit(cls, patches: NDArray, classes: NDArray, rng: np.random.Generator, progress: Advance) -> Self:
        return cls._trained(
            LiraCode.drawn(patches.shape[1:], cls.wiring, 255, rng), patches, classes, rng, progress
        )

    def describe(self) -> str:
        return f"{self.wiring.descriptors:,} LIRA neurons"

    def to_arrays(self) -> dict[str, NDArray]:
        assert isinstance(self.perceptron.encode, LiraCode)
        return self._arrays(self.perceptron.encode.tests)

    @classmethod
    def from_arrays(cls, stored: Stored, classes: NDArray) -> Self:
        return cls._restored(LiraCode(cls._stored_tests(stored, cls.side)), stored, classes)


@dataclass(frozen=True)
class _Radial:
    """Prototypes of radial codes, learnt from the examples and from variations of them."""

    side: ClassVar[int] = 48
    binary: ClassVar[bool] = True
    cells: ClassVar[int] = 12 * 5
    name: ClassVar[str]

    cascade: Cascade

    @classmethod
    def learn(cls, codes: NDArray, classes: NDArray, rng: np.random.Generator) -> Cascade:
        raise NotImplementedError

    @classmethod
    def fit(cls, patches: NDArray, classes: NDArray, rng: np.random.Generator, progress: Advance) -> Self:
        codes, labels = [radial_codes(patches > INK)[0]], [classes]
        copies = min(100, 200 * (int(classes.max()) + 1) // len(patches), ENOUGH // len(patches))
        for copy in range(copies):
            codes.append(radial_codes(vary(patches, 1, rng, scales=(0.8, 1.25), degrees=12) > INK)[0])
            labels.append(classes)
            progress(copy / copies)
        return cls(cls.learn(np.concatenate(codes), np.concatenate(labels), rng))

    def affinities(self, patches: NDArray) -> NDArray:
        return -np.sqrt(self.cascade.distances(radial_codes(patches > INK)[0]))

    def describe(self) -> str:
        sizes = " + ".join(str(len(layer.labels)) for layer in self.cascade.layers)
        return f"{self.name} on radial codes, with {sizes} prototypes"

    def to_arrays(self) -> dict[str, NDArray]:
        layers = (nested(str(number), layer._asdict()) for number, layer in enumerate(self.cascade.layers))
        return {name: array for arrays in layers for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, stored: Stored, classes: NDArray) -> Self:
        layers: list[Layer] = []
        while not layers or stored.has(f"{len(layers)}/labels"):
            part = stored.under(str(len(layers)))
            labels = part.take("labels", np.int64, (None,), (0, classes.max()))
            prototypes = part.take("prototypes", np.float32, (len(labels), cls.cells), (-10, 10))
            layers.append(
                Layer(prototypes, labels, part.take("radii", np.float32, labels.shape, (0, float(FAR))))
            )
        stored.require((layers[-1].radii == FAR).all(), "layers")
        return cls(Cascade(layers, int(classes.max()) + 1))


class _Som(_Radial):
    name = "a self-organising map"

    @classmethod
    def learn(cls, codes: NDArray, classes: NDArray, rng: np.random.Generator) -> Cascade:
        count = int(classes.max()) + 1
        side = min(int(np.sqrt(22 * count)) + 1, 64)  # the paper has 625 units for 28 classes
        lattice, steps = som.Lattice((side, side)), som.usual_steps(side * side)
        units = som.on_principal_plane(codes, lattice)
        som.train_online(units, lattice, codes, som.usual_cooling(lattice), range(steps), steps, rng)
        return Cascade.single(units, som.label_by_hits(units, codes, classes), count)


class _Lvq(_Radial):
    name = "LVQ"

    @classmethod
    def learn(cls, codes: NDArray, classes: NDArray, rng: np.random.Generator) -> Cascade:
        return Cascade.quantise(codes, classes, 5, Training("lvq1", 100_000, 0.05), rng)


class _Mlvq(_Radial):
    name, training = "MLVQ", Training("lvq1", 100_000, 0.05)

    @classmethod
    def learn(cls, codes: NDArray, classes: NDArray, rng: np.random.Generator) -> Cascade:
        return Cascade.construct(codes, classes, 50, cls.training, rng)


class _Tlvq(_Mlvq):
    name, training = "TLVQ", Training("thermal", 300_000, 0.1)


@dataclass(frozen=True)
class _Gng:
    side: ClassVar[int] = 32
    binary: ClassVar[bool] = True

    drawings: Drawings

    @classmethod
    def fit(cls, patches: NDArray, classes: NDArray, rng: np.random.Generator, progress: Advance) -> Self:
        return cls(Drawings.fit(cls._points(patches), classes, Plan(styles=3), True, rng))

    @staticmethod
    def _points(patches: NDArray) -> list[NDArray]:
        return [ink_points(ink, affine=True) for ink in patches > INK]

    def affinities(self, patches: NDArray) -> NDArray:
        return -np.sqrt(self.drawings.distances(self._points(patches)))

    def describe(self) -> str:
        return f"{len(self.drawings.networks)} growing neural gases"

    def to_arrays(self) -> dict[str, NDArray]:
        nodes = [network.nodes for network in self.drawings.networks]
        sizes = np.array([len(some) for some in nodes], np.int64)
        return {"nodes": np.concatenate(nodes), "sizes": sizes, "labels": self.drawings.labels}

    @classmethod
    def from_arrays(cls, stored: Stored, classes: NDArray) -> Self:
        labels = stored.take("labels", np.int64, (None,), (0, classes.max()))
        stored.require(labels.max() == classes.max(), "labels")
        sizes = stored.take("sizes", np.int64, labels.shape, (1, Plan().nodes))
        nodes = np.split(stored.take("nodes", np.float32, (sizes.sum(), 2), (-100, 100)), sizes.cumsum()[:-1])
        return cls(Drawings([Network(some, np.empty((0, 2), np.int64)) for some in nodes], labels, True))


@dataclass(frozen=True)
class _Art:
    """The paper's vigilance of 1 gives each template a class of its own, so all of them are compared."""

    side: ClassVar[int] = 32
    binary: ClassVar[bool] = True

    templates: Templates
    labels: NDArray[np.int64]

    @classmethod
    def fit(cls, patches: NDArray, classes: NDArray, rng: np.random.Generator, progress: Advance) -> Self:
        kept = np.argsort(ranks(classes), kind="stable")[: max(ENOUGH // 3, classes.max() + 1)]
        return cls(Templates(pack(patches[kept] > INK)), classes[kept].astype(np.int64))

    def affinities(self, patches: NDArray) -> NDArray:
        fit = np.sqrt(self.templates.compare(pack(patches > INK)).fit)
        return -least_by_class(-fit, self.labels, int(self.labels.max()) + 1)

    def describe(self) -> str:
        return f"the matching ratio with {len(self.labels):,} templates"

    def to_arrays(self) -> dict[str, NDArray]:
        return {"templates": self.templates.bits, "labels": self.labels}

    @classmethod
    def from_arrays(cls, stored: Stored, classes: NDArray) -> Self:
        labels = stored.take("labels", np.int64, (None,), (0, classes.max()))
        stored.require(labels.max() == classes.max(), "labels")
        return cls(Templates(stored.take("templates", np.uint64, (len(labels), cls.side**2 // 64))), labels)


class Pcnc(Adapter):
    kind = _Pcnc


class Lira(Adapter):
    kind = _Lira


class Som(Adapter):
    kind = _Som


class Lvq(Adapter):
    kind = _Lvq


class Mlvq(Adapter):
    kind = _Mlvq


class Tlvq(Adapter):
    kind = _Tlvq


class Gng(Adapter):
    kind = _Gng


class Art(Adapter):
    kind = _Art

    @classmethod
    def patches(cls, scene: ForegroundMaps, inked: bool) -> NDArray[np.uint8]:
        """The median filter comes before framing, as specks would mislead that."""
        greys = [
            scene.grey[start : start + height * width].reshape(1, height, width)
            for start, height, width in scene.layout.tolist()
        ]
        filtered = [median(grey)[0] for grey in greys]
        return super().patches(ForegroundMaps(ImageBatch.of_grey(filtered)), inked)
