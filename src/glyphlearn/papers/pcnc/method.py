"""`--method pcnc` and `--method lira`, which differ only in their code."""

from abc import abstractmethod

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.vectors import BITS, WORDS
from glyphlearn.images.variations import DISTORTIONS
from glyphlearn.papers.adapter import Adapter, Advance
from glyphlearn.papers.pcnc import defaults
from glyphlearn.papers.pcnc.brightness import LEVELS, SHARED, BrightnessTests, DescriptorSettings
from glyphlearn.papers.pcnc.lira import LiraCode
from glyphlearn.papers.pcnc.permutation import PermutationEncoder
from glyphlearn.papers.pcnc.reserve import BinaryCode, ReservePerceptron, blank_weights
from glyphlearn.stored import Stored

MAX_DISTORTED = 1750  # on more examples than this, distorted copies add more time than they are worth


class _ReserveMethod(Adapter[ReservePerceptron]):
    """A binary code of the grey patch, read by the perceptron."""

    version, binary = 2, False

    @classmethod
    @abstractmethod
    def draw(cls, patches: NDArray, rng: np.random.Generator) -> BinaryCode:
        """Draw a random code with the default settings for these patches."""

    @classmethod
    def learn(
        cls, patches: NDArray, classes: NDArray, rng: np.random.Generator, progress: Advance
    ) -> ReservePerceptron:
        transforms = DISTORTIONS[defaults.DISTORTIONS if len(patches) <= MAX_DISTORTED else "none"]
        return ReservePerceptron.fit(
            cls.draw(patches, rng), patches, classes, transforms, defaults.SCHEDULE, rng, progress
        )

    @staticmethod
    def affinities(learnt: ReservePerceptron, patches: NDArray) -> NDArray:
        return learnt.excitations(patches)

    def _arrays(self, tests: BrightnessTests) -> dict[str, NDArray]:
        return vars(tests) | {"weights": self.learnt.weights[:, : self.learnt.classes]}


def _stored_tests(stored: Stored, descriptors: int, reach: int) -> BrightnessTests:
    """Read descriptors whose pixels lie within a square of side `reach`."""
    shape = -(-descriptors // BITS), SHARED
    places = stored.take("places", np.int64, (*shape, 3), (0, reach - 1))
    stored.require(not places[:, :, 2].any(), "places")
    return BrightnessTests(places, stored.take("masks", np.uint64, (*shape, LEVELS, WORDS)))


def _stored_perceptron(stored: Stored, code: BinaryCode, classes: NDArray) -> ReservePerceptron:
    count = int(classes.max()) + 1
    weights = blank_weights(code.bits, count)
    weights[:, :count] = stored.take("weights", np.int16, (code.bits, count))
    return ReservePerceptron(code, weights, count)


class Pcnc(_ReserveMethod):
    @classmethod
    def draw(cls, patches: NDArray, rng: np.random.Generator) -> BinaryCode:
        shape, points = patches.shape[1:], defaults.points(patches)
        window = defaults.window(shape, defaults.PCNC_WINDOW)
        settings = DescriptorSettings(
            defaults.descriptors(patches, *points), (window, window), defaults.ON, defaults.PCNC_OFF
        )
        return PermutationEncoder.drawn(
            shape,
            settings,
            rng,
            points=points,
            bits=defaults.BITS,
            ones=defaults.ONES,
            distance=defaults.correlation_distance(shape),
            binding=defaults.BINDING,
        )

    @property
    def _code(self) -> PermutationEncoder:
        assert isinstance(self.learnt.encode, PermutationEncoder)
        return self.learnt.encode

    def summary(self) -> str:
        return f"a permutation code at points of high {self._code.points[0]}"

    def learnt_arrays(self) -> dict[str, NDArray]:
        code, (by, threshold) = self._code, self._code.points
        own = {"ones": code.masks, "permutations": code.permutations, by: np.array(threshold)}
        return self._arrays(code.tests) | own

    @classmethod
    def restore(cls, stored: Stored, classes: NDArray) -> ReservePerceptron:
        shape, by = (cls.side, cls.side), "brightness" if stored.has("brightness") else "gradient"
        window, bits = defaults.window(shape, defaults.PCNC_WINDOW), (0, defaults.BITS - 1)
        masks = stored.take("ones", np.int32, (None, defaults.ONES), bits)
        code = PermutationEncoder(
            shape,
            _stored_tests(stored, len(masks), window),
            window // 2,
            (by, float(stored.take(by, np.float64, (), (0, 255)))),
            masks,
            stored.take("permutations", np.int32, (2, defaults.BITS), bits),
            defaults.correlation_distance(shape),
            defaults.BINDING,
        )
        return _stored_perceptron(stored, code, classes)


class Lira(_ReserveMethod):
    @classmethod
    def draw(cls, patches: NDArray, rng: np.random.Generator) -> BinaryCode:
        window = defaults.window(patches.shape[1:], defaults.LIRA_WINDOW)
        settings = DescriptorSettings(defaults.NEURONS, (window, window), defaults.ON, defaults.LIRA_OFF)
        return LiraCode.drawn(patches.shape[1:], settings, defaults.BRIGHTEST, rng)

    def summary(self) -> str:
        return f"{defaults.NEURONS:,} LIRA neurons"

    def learnt_arrays(self) -> dict[str, NDArray]:
        assert isinstance(self.learnt.encode, LiraCode)
        return self._arrays(self.learnt.encode.tests)

    @classmethod
    def restore(cls, stored: Stored, classes: NDArray) -> ReservePerceptron:
        code = LiraCode(_stored_tests(stored, defaults.NEURONS, cls.side), defaults.BRIGHTEST)
        return _stored_perceptron(stored, code, classes)
