"""The speed of the self-organising map, beside MiniSom and somoclu."""

from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import pairwise_distances_argmin_min

from benchmarks.common import Run, print_table, timed
from benchmarks.papers import data
from benchmarks.papers.radial import coded
from glyphlearn.learners import SOM

SIDE, STEPS, EPOCHS = 25, 50_000, 3
HEADER = ["", "Time (s)", "Quantisation error", "Times faster than the peer"]


def _ours(samples: NDArray, **settings) -> tuple[NDArray, float]:
    """The median time of three fits, after one that loads the kernels."""
    som = SOM((SIDE, SIDE), **settings)
    seconds = np.median([timed(som.fit, samples)[1] for _ in range(4)][1:])
    return som.cluster_centers_, seconds


def _minisom(samples: NDArray, batch: bool) -> tuple[NDArray, float]:
    from minisom import MiniSom

    som = MiniSom(SIDE, SIDE, samples.shape[1], random_seed=0)
    som.random_weights_init(samples)
    _, seconds = (
        timed(som.train_batch_offline, samples, EPOCHS) if batch else timed(som.train_random, samples, STEPS)
    )
    return som.get_weights(), seconds


def _somoclu(samples: NDArray) -> tuple[NDArray, float]:
    from somoclu import Somoclu

    som = Somoclu(SIDE, SIDE, verbose=0)
    _, seconds = timed(som.train, samples, EPOCHS)
    return som.codebook, seconds


def _compare(title: str, samples: NDArray, ours: dict, peer: dict) -> None:
    """Each entry has a map's units and the time that it took."""

    def row(name: str, units: NDArray, seconds: float) -> list[str]:
        error = pairwise_distances_argmin_min(samples, units.reshape(SIDE * SIDE, -1))[1].mean()
        ratio = "".join(f"{theirs / seconds:.1f}" for _, theirs in peer.values() if name in ours)
        return [name, f"{seconds:.3f}", f"{error:.3f}", ratio]

    print_table(title, HEADER, [row(name, *result) for name, result in (peer | ours).items()])


def online(run: Run) -> None:
    samples = coded(1000, 0)[0]
    ours = {f"SOM, {STEPS:,} steps": _ours(samples, n_steps=STEPS), "SOM, default fit": _ours(samples)}
    peer = {f"MiniSom, {STEPS:,} steps": _minisom(samples, batch=False)} if run.peers else {}
    _compare("Online training, 25x25, on 28,000 radial codes of 60 inputs", samples, ours, peer)


def batch(run: Run) -> None:
    samples = data.mnist(run)[0][:10_000].reshape(10_000, -1) / np.float32(255)
    ours, peer = {"SOM": _ours(samples, algorithm="batch", n_epochs=EPOCHS)}, {}
    if run.peers:
        peer = (
            {"somoclu": _somoclu(samples)}
            if find_spec("_somoclu_wrap")  # somoclu installs even where its compiled part fails to build
            else {"MiniSom": _minisom(samples, batch=True)}
        )
    _compare("Batch training, 25x25, three epochs on 10,000 MNIST digits", samples, ours, peer)


TABLES = {"som-online": online, "som-batch": batch}
