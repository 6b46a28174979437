"""Forced alignment by Viterbi training: where each character of a transcription lies in its line.

It needs no boxes and no random numbers. Every character starts as average ink of one width, and a space as
background, so the first cuts rest on word gaps and even spacing. Each round then estimates a template and
a width for each character, and cuts again.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.threads import parallel_map, spans
from glyphlearn.lines.features import STEP, frames
from glyphlearn.lines.normalise import RIM, unpacked
from glyphlearn.text import SPACE

ROUNDS = 8  # of cutting the lines and re-estimating the templates
SAMPLE = 300  # lines, which tell what background and average ink are like
PARTS = 3  # of a template, from left to right
SHRINKAGE = 4  # frames of average ink in frame_costs part of a template, which a rare character leans on
STIFFNESS, SPACE_STIFFNESS = 12.0, 1.0  # the cost of a squared log error in width
GAP_COST, STRAY_COST = 0.7, 0.7  # of a frame of background inside a word, and of untyped ink at a line's ends
LEEWAY = 200  # frames that a character may lie from where even spacing puts it


def align_by_templates(
    images: Sequence[NDArray], texts: Sequence[NDArray], pitches: NDArray, count: int
) -> list[NDArray]:
    """Return the (characters, 2) start and stop columns for each line, and each line's pitch in pixels.

    `images` are packed normalised lines, `pitches` are first guesses, and `count` is the size of the
    alphabet.
    """
    lines = list(parallel_map(lambda image: frames(unpacked(image[RIM:-RIM]), zones=5), images))
    some = np.concatenate(lines[:: len(lines) // SAMPLE + 1])
    ink, unit = some.sum(axis=1), np.sqrt(some.var(axis=0).sum() / 8) + 1e-6
    background = some[ink <= np.quantile(ink, 0.15)].mean(axis=0) / unit
    average = some[ink >= np.quantile(ink, 0.25)].mean(axis=0) / unit
    for line in lines:
        line /= unit
    templates, log_widths, pitches = np.tile(average, (count, PARTS, 1)), np.zeros(count), pitches / STEP

    def cut(numbers: slice) -> tuple[list[NDArray], NDArray]:
        """Return some lines' spans, and the sum and count of the frames assigned to each template part."""
        found, sums = [], np.zeros((count, PARTS, len(background) + 1))
        for line, symbols, pitch in zip(lines[numbers], texts[numbers], pitches[numbers], strict=True):
            used, text = np.unique(symbols, return_inverse=True)
            patterns = np.vstack([templates[used].reshape(-1, line.shape[1]), background, average])
            costs = np.square(patterns).sum(axis=1, keepdims=True) / 2 - patterns @ line.T
            costs[-1] = np.minimum(costs[-2], costs[-1] + STRAY_COST)
            found.append(np.empty((len(text), 2), np.int64))
            _viterbi(costs, text, symbols == SPACE, log_widths[symbols] + np.log(pitch), found[-1])
            _add_parts(line, symbols, found[-1], sums)
        return found, sums

    symbols, line_of = np.concatenate(texts), np.repeat(np.arange(len(texts)), list(map(len, texts)))
    inked = symbols != SPACE
    for _ in range(ROUNDS):
        templates[SPACE] = background
        cuts: list[NDArray] = []
        sums = np.tile(SHRINKAGE * np.r_[average, 1.0], (count, PARTS, 1))
        for found, more in parallel_map(cut, spans(len(lines), 12)):
            cuts.extend(found)
            sums += more
        start, stop = np.concatenate(cuts).T
        templates = (sums[..., :-1] / sums[..., -1:]).astype(np.float32)
        widths = np.log(np.maximum(stop - start, 1))
        log_pitches = np.bincount(line_of, (widths - log_widths[symbols]) * inked) / np.bincount(
            line_of, inked
        )
        log_widths = np.bincount(symbols, widths - log_pitches[line_of], count) / (
            np.bincount(symbols, None, count) + 1
        )
        log_widths, pitches = log_widths - log_widths[symbols[inked]].mean(), np.exp(log_pitches)
    return [STEP * span for span in cuts]


@kernel
def _add_parts(line: NDArray, symbols: NDArray, cuts: NDArray, sums: NDArray) -> None:
    """Add each frame to the sum of the template part that covers it. The last column counts the frames."""
    for n in range(len(symbols)):
        start, stop = cuts[n, 0], cuts[n, 1]
        third = (stop - start + 1) // PARTS
        for t in range(start, stop):
            part = sums[symbols[n], (t >= start + third) + (t >= stop - third)]
            for i in range(line.shape[1]):
                part[i] += line[t, i]
            part[-1] += 1


@kernel
def _viterbi(
    frame_costs: NDArray, text: NDArray, spaces: NDArray, log_widths: NDArray, cuts: NDArray
) -> None:
    """Write the cheapest segmentation of a line into `cuts`, as each character's start and stop frame.

    `frame_costs` has a column for each frame, and a row for each template part, then for background, then
    for the line's ends. There must be at least one frame for each character.
    """
    count, frames = len(text), frame_costs.shape[1]
    costs = np.zeros((len(frame_costs), frames + 1))
    for t in range(frames):
        for row in range(len(frame_costs)):
            costs[row, t + 1] = costs[row, t] + frame_costs[row, t]
    background, end = costs[-2], costs[-1]
    best, before, widths = end.copy(), end.copy(), np.empty(frames + 1, np.int64)
    taken, reach = np.zeros((count, frames + 1), np.uint8), LEEWAY + frames // 4
    for n in range(count):
        best, before = before, best
        left, middle, right = costs[PARTS * text[n]], costs[PARTS * text[n] + 1], costs[PARTS * text[n] + 2]
        first, last = frames * n // count - reach + 1, min(frames * n // count + reach, frames + 1)
        for t in range(frames + 1):
            best[t], widths[t] = 1e30, 0
        for width in range(1, min(255, int(np.exp(log_widths[n]) * (6 if spaces[n] else 2.5)) + 2) + 1):
            penalty = (SPACE_STIFFNESS if spaces[n] else STIFFNESS) * (np.log(width) - log_widths[n]) ** 2
            third, low = (width + 1) // PARTS, max(first, width)
            for i in range(last - low):  # unsigned places let this run on whole vectors
                stop, start = np.uint64(low + i), np.uint64(low + i - width)
                a, b = start + np.uint64(third), stop - np.uint64(third)
                cost = (
                    before[start]
                    + penalty
                    + left[a]
                    - left[start]
                    + middle[b]
                    - middle[a]
                    + right[stop]
                    - right[b]
                )
                better = cost < best[stop]
                best[stop], widths[stop] = cost if better else best[stop], width if better else widths[stop]
        for t in range(1, frames + 1):
            cost = best[t - 1] + background[t] - background[t - 1] + GAP_COST * (0.07 if spaces[n] else 1)
            if n < count - 1 and cost < best[t]:
                best[t] = cost
            else:
                taken[n, t] = widths[t]
    t = frames
    for other in range(frames):
        if best[other] - end[other] < best[t] - end[t]:
            t = other
    for n in range(count - 1, -1, -1):
        while t and not taken[n, t]:
            t -= 1
        cuts[n, 0], cuts[n, 1] = t - taken[n, t], t
        t -= taken[n, t]
