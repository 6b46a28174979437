"""The last layer of PCNC and LIRA: a perceptron whose right class must win by a margin, the "reserve"."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.threads import for_spans, parallel_map, spans
from glyphlearn._compute.vectors import BITS, aligned, full, load_widened, store
from glyphlearn.images.variations import IDENTITY, warp_affine
from glyphlearn.papers.pcnc.active import list_ones, room_for_ones

LANES = BITS // 32
MAX_WEIGHT = 2**15 - 1  # weights are int16
BATCH = 64  # images coded in one turn on a thread
CACHE_BYTES = 2**28  # as many codes as fit in this are made once, and the rest in every cycle
SKIP_MARGIN = 0.01  # each such share of its excitation beyond the reserve lets a sample skip a cycle


class BinaryCode(Protocol):
    """Turns images into (n, bits / 64) packed codes: the activity of the associative layer."""

    @property
    def bits(self) -> int: ...

    def __call__(self, images: NDArray[np.uint8]) -> NDArray[np.uint64]: ...


class Schedule(NamedTuple):
    """How the perceptron is trained. A cycle is the paper's word for an epoch."""

    reserve: float  # T_E
    cycles: int
    tolerance: float  # training stops after a whole cycle with at most this share of errors
    skip_settled: bool = True


def blank_weights(bits: int, classes: int) -> NDArray[np.int16]:
    """Return (bits, classes) zero weights, with the columns padded to whole SIMD vectors."""
    weights = aligned((bits, -(-classes // LANES) * LANES), np.int16)
    weights[:] = 0
    return weights


@dataclass(frozen=True)
class ReservePerceptron:
    """A trained perceptron with its code. `errors` counts the weight updates of each training cycle."""

    encode: BinaryCode
    weights: NDArray[np.int16]
    classes: int
    errors: tuple[int, ...] = ()

    @classmethod
    def fit(
        cls,
        encode: BinaryCode,
        images: NDArray[np.uint8],
        classes: NDArray,
        transforms: NDArray,
        schedule: Schedule,
        rng: np.random.Generator,
        progress: Callable[[float], None] = lambda done: None,
    ) -> Self:
        """Train on every image under each of the (k, 2, 3) distortions.

        Codes are made in parallel but learnt in order, so that a seed fixes the weights.
        """
        count, total = int(classes.max()) + 1, len(images) * len(transforms)
        weights, truth = blank_weights(encode.bits, count), classes.astype(np.int64).repeat(len(transforms))

        def make(samples: NDArray) -> NDArray:
            return encode(
                warp_affine(images, samples // len(transforms), transforms[samples % len(transforms)])
            )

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

        next_due, errors = np.zeros(total), []
        for cycle in range(schedule.cycles):
            due = rng.permutation(np.flatnonzero(next_due <= cycle))
            batches, wrong = in_batches(due), 0
            coded = parallel_map(fetch, batches) if len(cache) < total else map(fetch, batches)
            for number, (batch, codes) in enumerate(zip(batches, coded, strict=True)):
                margins = np.empty(len(batch))
                _learn(codes, truth[batch], weights, count, schedule.reserve, margins)
                wrong += int(np.count_nonzero(margins <= 0))
                next_due[batch] = cycle + margins / SKIP_MARGIN * schedule.skip_settled
                progress((cycle + number / len(batches)) / schedule.cycles)
            errors.append(wrong)
            if wrong <= schedule.tolerance * total:
                if len(due) == total:
                    break
                next_due[:] = 0
        return cls(encode, weights, count, tuple(errors))

    def excitations(self, images: NDArray[np.uint8], transforms: NDArray = IDENTITY) -> NDArray[np.float64]:
        """Return the (n, classes) excitations (equation 17), summed over distortions, per active neuron."""

        def excite(span: slice) -> NDArray:
            chosen = np.arange(span.stop - span.start)
            sums, active = np.zeros((len(chosen), self.classes)), 0
            for one in transforms:
                codes = self.encode(warp_affine(images[span], chosen, one))
                part = np.empty((len(codes), self.weights.shape[1]), np.int32)
                _excite_all(codes, self.weights, part)
                sums += part[:, : self.classes]
                active += np.bitwise_count(codes).sum(axis=1, keepdims=True)
            return sums / np.maximum(active, 1)

        return np.concatenate(list(parallel_map(excite, spans(len(images), BATCH))))


@kernel
def _excite(active: NDArray, weights: NDArray, out: NDArray) -> None:
    """Sum the weights of the active neurons for each class (equation 17)."""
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
    codes: NDArray, truth: NDArray, weights: NDArray, classes: int, reserve: float, margins: NDArray
) -> None:
    """Make a training step for each code (equations 17 to 19).

    `margins` gets the share of its excitation by which the right class won, beyond the reserve. A tie is an
    error.
    """
    places, filled = room_for_ones(codes.shape[1])
    sums = np.empty(weights.shape[1], np.int32)
    for n in range(len(codes)):
        active, own = places[: list_ones(codes[n], places, filled)], truth[n]
        _excite(active, weights, sums)
        rival, strongest = own, -1
        for other in range(classes):
            if other != own and sums[other] > strongest:
                rival, strongest = other, sums[other]
        margins[n] = (sums[own] * (1 - reserve) - max(strongest, 0)) / max(sums[own], 1)  # equation 18
        if margins[n] <= 0:
            for k in active:  # equation 19
                weights[k, rival] = max(weights[k, rival] - 1, 0)
                weights[k, own] = min(weights[k, own] + 1, MAX_WEIGHT)
