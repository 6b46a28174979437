"""All of MNIST. Each run has a process of its own, so that its peak memory is its own."""

import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from numpy.typing import NDArray

import glyphlearn
from benchmarks.common import Run, print_table, timed
from glyphlearn.datasets.idx import read_idx

SEEDS = 0, 1, 2
CNN_STEPS = 1400

Predict = Callable[[NDArray], object]


def _glyphlearn(images: NDArray, labels: NDArray, seed: int) -> tuple[Predict, float]:
    glyphlearn.teach(images[:1000], labels[:1000], pretrained="off").read(images[0])  # loads the kernels
    model, seconds = timed(lambda: glyphlearn.teach(images, labels, seed=seed, pretrained="off"))
    return lambda test: [int(result.guess) for result in model.read_many(test)], seconds


def _network(images: NDArray, labels: NDArray, seed: int) -> tuple[Predict, float]:
    from benchmarks.network import Network

    Network(images, labels, 5)
    network, seconds = timed(Network, images, labels, CNN_STEPS, seed)
    return network.predict, seconds


def _measure(teach: Callable, run: Run, seed: int) -> tuple[float, ...]:
    predict, teaching = teach(*read_idx(run.data / "mnist/train-images-idx3-ubyte.gz"), seed)
    images, labels = map(run.tested, read_idx(run.data / "mnist/t10k-images-idx3-ubyte.gz"))
    readings = [timed(predict, images) for _ in range(5)]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return np.sum(readings[0][0] != labels), teaching, np.median([seconds for _, seconds in readings]), peak


def report(run: Run) -> None:
    def row(name: str, teach: Callable) -> list[str]:
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            runs = np.array([pool.submit(_measure, teach, run, seed).result() for seed in SEEDS])
        errors, teaching, reading, peak = runs.mean(axis=0)
        each = ", ".join(f"{count:.0f}" for count in runs[:, 0])
        return [name, f"{errors:.1f} ({each})", f"{teaching:.1f}", f"{reading:.3f}", f"{peak:.0f}"]

    teachers = {"glyphlearn": _glyphlearn} | ({"CNN": _network} if run.peers else {})
    header = ["", "Errors (each seed)", "Teaching (s)", "Reading (s)", "Peak memory (MB)"]
    print_table("All of MNIST", header, (row(name, teach) for name, teach in teachers.items()))
