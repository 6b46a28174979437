"""`--method gng`: Clary's classifier with the default gas, and with the paper's next steps."""

import numpy as np
from numpy.typing import NDArray

from glyphlearn.papers.adapter import INK, Adapter, Advance
from glyphlearn.papers.gng.drawings import GasGraph, LabelGases, LabelSettings, ink_points
from glyphlearn.stored import Stored

# The plain classifier, which is the estimator's default, expects one writer's centred letters.
STYLES, TWO_WAY, AFFINE = 3, True, True


def _points(patches: NDArray) -> list[NDArray]:
    return [ink_points(ink, AFFINE) for ink in patches > INK]


class Gng(Adapter[LabelGases]):
    @classmethod
    def learn(
        cls, patches: NDArray, classes: NDArray, rng: np.random.Generator, progress: Advance
    ) -> LabelGases:
        return LabelGases.fit(_points(patches), classes, LabelSettings(styles=STYLES), TWO_WAY, rng)

    @staticmethod
    def affinities(learnt: LabelGases, patches: NDArray) -> NDArray:
        return -np.sqrt(learnt.distances(_points(patches)))

    def summary(self) -> str:
        return f"{len(self.learnt.networks)} growing neural gases"

    def learnt_arrays(self) -> dict[str, NDArray]:
        nodes = [network.nodes for network in self.learnt.networks]
        sizes = np.array([len(some) for some in nodes], np.int64)
        return {"nodes": np.concatenate(nodes), "sizes": sizes, "labels": self.learnt.labels}

    @classmethod
    def restore(cls, stored: Stored, classes: NDArray) -> LabelGases:
        labels = stored.take("labels", np.int64, (None,), (0, classes.max()))
        stored.require(labels.max() == classes.max(), "labels")
        sizes = stored.take("sizes", np.int64, labels.shape, (1, LabelSettings().nodes))
        nodes = np.split(stored.take("nodes", np.float32, (sizes.sum(), 2), (-100, 100)), sizes.cumsum()[:-1])
        return LabelGases([GasGraph(some, np.empty((0, 2), np.int64)) for some in nodes], labels, TWO_WAY)
