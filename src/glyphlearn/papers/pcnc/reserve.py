"""The read-out of PCNC and LIRA: a one-layer perceptron whose right answer must win with a reserve."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.threads import for_spans, parallel_map, spans
from glyphlearn._compute.vectors import BITS, aligned, full, load_widened, store
from glyphlearn.images.variations import AS_IT_IS, move
from glyphlearn.papers.pcnc.active import list_ones, room_for_ones

LANES = BITS // 32
HEAVIEST = 2**15 - 1
BATCH = 64  # images coded in one turn on a thread
CACHE_BYTES = 2**28  # as many codes as fit in this are made once, and the rest in every cycle
REST = 0.01  # each such share of its excitation that a sample has beyond the reserve lets it skip a cycle


class Encoder(Protocol):
    @property
    def bits(self) -> int: ...

    def __call__(self, images: NDArray[np.uint8]) -> NDArray[np.uint64]: ...


class Schedule(NamedTuple):
    reserve: float  # T_E
    cycles: int
    tolerance: float  # training stops after a whole cycle with at most this share of errors
    skip_settled: bool = True


def blank_weights(bits: int, classes: int) -> NDArray[np.int16]:
    """Zeros, with columns up to a whole number of vectors."""
    weights = aligned((bits, -(-classes // LANES) * LANES), np.int16)
    weights[:] = 0
    return weights


@dataclass(frozen=True)
class ReservePerceptron:
    """`weights` are as `blank_weights` gives them, and `errors` counts those of each training cycle."""

    encode: Encoder
    weights: NDArray[np.int16]
    classes: int
    errors: tuple[int, ...] = ()

    @classmethod
    def fit(
        cls,
        encode: Encoder,
        images: NDArray[np.uint8],
        classes: NDArray,
        moves: NDArray,
        schedule: Schedule,
        rng: np.random.Generator,
        progress: Callable[[float], None] = lambda done: None,
    ) -> Self:
        """Train on every image under every move. The cores make codes, which are then learnt in order."""
        count, total = int(classes.max()) + 1, len(images) * len(moves)
        weights, truth = blank_weights(encode.bits, count), classes.astype(np.int64).repeat(len(moves))

        def make(samples: NDArray) -> NDArray:
            return encode(move(images, samples // len(moves), moves[samples % len(moves)]))

        def in_batches(samples: NDArray) -> list[NDArray]:
            return [samples[span] for span in spans(len(samples), BATCH)]

        cache = np.empty((min(total, CACHE_BYTES * 8 // encode.bits + 1), encode.bits // 64), np.uint64)
        for_spans(
            lambda span: np.copyto(cache[span], make(np.arange(span.start, span.stop))), len(cache), BATCH
        )

        def fetch(samples: NDArray) -> NDArray:
            codes = cache.take(samples, axis=0, mode="clip")
            if (beyond := samples >= len(cache)).any():
                codes[beyond] = make(samples[beyond])
            return codes

        waking, errors = np.zeros(total), []
        for cycle in range(schedule.cycles):
            due = rng.permutation(np.flatnonzero(waking <= cycle))
            batches, wrong = in_batches(due), 0
            coded = parallel_map(fetch, batches) if len(cache) < total else map(fetch, batches)
            for number, (batch, codes) in enumerate(zip(batches, coded, strict=True)):
                spare = np.empty(len(batch))
                _learn(codes, truth[batch], weights, count, schedule.reserve, spare)
                wrong += int(np.count_nonzero(spare <= 0))
                waking[batch] = cycle + spare / REST * schedule.skip_settled
                progress((cycle + number / len(batches)) / schedule.cycles)
            errors.append(wrong)
            if wrong <= schedule.tolerance * total:
                if len(due) == total:
                    break
                waking[:] = 0
        return cls(encode, weights, count, tuple(errors))

    def excitations(self, images: NDArray[np.uint8], moves: NDArray = AS_IT_IS) -> NDArray[np.float64]:
        """Equation 17 for each image and class, summed over the image's moves, for one active bit."""

        def excite(span: slice) -> NDArray:
            chosen = np.arange(span.stop - span.start)
            sums, active = np.zeros((len(chosen), self.classes)), 0
            for one in moves:
                codes = self.encode(move(images[span], chosen, one))
                part = np.empty((len(codes), self.weights.shape[1]), np.int32)
                _excite_all(codes, self.weights, part)
                sums += part[:, : self.classes]
                active += np.bitwise_count(codes).sum(axis=1, keepdims=True)
            return sums / np.maximum(active, 1)

        return np.concatenate(list(parallel_map(excite, spans(len(images), BATCH))))


@kernel
def _excite(active: NDArray, weights: NDArray, out: NDArray) -> None:
    columns = weights.shape[1]
    for first in range(0, columns, LANES):
        sums = full(np.int32(0))
        for i in range(len(active)):
            sums = sums + load_widened(weights, active[i] * columns + first)
        store(out, first, sums)


@kernel
def _excite_all(codes: NDArray, weights: NDArray, out: NDArray) -> None:
    places, filled = room_for_ones(codes.shape[1])
    for n in range(len(codes)):
        _excite(places[: list_ones(codes[n], places, filled)], weights, out[n])


@kernel
def _learn(
    codes: NDArray, truth: NDArray, weights: NDArray, classes: int, reserve: float, spare: NDArray
) -> None:
    """`spare` gets the share of its excitation by which each code won. One that only ties has lost."""
    places, filled = room_for_ones(codes.shape[1])
    sums = np.empty(weights.shape[1], np.int32)
    for n in range(len(codes)):
        active, own = places[: list_ones(codes[n], places, filled)], truth[n]
        _excite(active, weights, sums)
        rival, strongest = own, -1
        for other in range(classes):
            if other != own and sums[other] > strongest:
                rival, strongest = other, sums[other]
        spare[n] = (sums[own] * (1 - reserve) - max(strongest, 0)) / max(sums[own], 1)  # equation 18
        if spare[n] <= 0:
            for k in active:  # equation 19
                weights[k, rival] = max(weights[k, rival] - 1, 0)
                weights[k, own] = min(weights[k, own] + 1, HEAVIEST)
