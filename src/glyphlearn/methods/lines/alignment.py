"""Where each character of a transcription lies in its strip, found with no boxes and no chance.

Every character starts as "average ink" of one width, and a space as paper, so the first cuts rest on word
gaps and even spacing. Each round then learns a template and a width for each character, and cuts again.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from glyphlearn.compute.kernels import kernel
from glyphlearn.compute.threads import in_order
from glyphlearn.features.columns import STEP, frames
from glyphlearn.images.strips import RIM
from glyphlearn.text import SPACE

ROUNDS = 8
PARTS = 3  # of a template, from left to right
SHRINKAGE = 4  # frames of average ink in each part of a template, which a rare character leans on
STIFFNESS, SPACE_STIFFNESS = 12.0, 1.0  # the cost of a squared log error in width
GAP_COST, STRAY_COST = 0.7, 0.7  # of a frame of paper inside a word, and of untyped ink at a line's ends
LEEWAY = 200  # frames that a character may lie from where even spacing puts it


def align(
    strips: Sequence[NDArray], texts: Sequence[NDArray], pitches: NDArray, count: int
) -> tuple[list[NDArray], NDArray]:
    """Each character's first and last column, (n, 2) for each line; and each line's pitch.

    `pitches` are first guesses at a character's width in pixels, and `count` is the size of the alphabet.
    """
    lines = [frames(strip[RIM:-RIM], bands=5) for strip in strips]
    every = np.concatenate(lines)
    ink, unit = every.sum(axis=1), np.sqrt(every.var(axis=0).sum() / 8) + 1e-6
    paper = every[ink <= np.quantile(ink, 0.15)].mean(axis=0) / unit
    average = every[ink >= np.quantile(ink, 0.25)].mean(axis=0) / unit
    lines = [line / unit for line in lines]
    templates, log_widths, pitches = np.tile(average, (count, PARTS, 1)), np.zeros(count), pitches / STEP

    def cut(number: int) -> NDArray:
        line, (used, text) = lines[number], np.unique(texts[number], return_inverse=True)
        patterns = np.vstack([templates[used].reshape(-1, line.shape[1]), paper, average])
        costs = np.square(patterns).sum(axis=1, keepdims=True) / 2 - patterns @ line.T
        costs[-1] = np.minimum(costs[-2], costs[-1] + STRAY_COST)
        spans = np.empty((len(text), 2), np.int64)
        widths = log_widths[texts[number]] + np.log(pitches[number])
        _cut(_running(costs.T).T.copy(), text, texts[number] == SPACE, widths, spans)
        return spans

    symbols, line_of = np.concatenate(texts), np.repeat(np.arange(len(texts)), list(map(len, texts)))
    inked, running = symbols != SPACE, _running(np.concatenate(lines))
    offsets = np.cumsum([0, *map(len, lines)])[line_of]
    for _ in range(ROUNDS):
        templates[SPACE] = paper
        spans = list(in_order(cut, range(len(lines))))
        start, stop = np.concatenate(spans).T + offsets
        third = (stop - start + 1) // PARTS
        bounds = np.column_stack([start, start + third, stop - third, stop])
        sums, seen = np.tile(SHRINKAGE * average, (count, PARTS, 1)), np.full((count, PARTS), SHRINKAGE)
        np.add.at(sums, symbols, np.diff(running[bounds], axis=1))
        np.add.at(seen, symbols, np.diff(bounds))
        templates = (sums / seen[..., None]).astype(np.float32)
        widths = np.log(np.maximum(stop - start, 1))
        log_pitches = np.bincount(line_of, (widths - log_widths[symbols]) * inked) / np.bincount(
            line_of, inked
        )
        log_widths = np.bincount(symbols, widths - log_pitches[line_of], count) / (
            np.bincount(symbols, None, count) + 1
        )
        log_widths, pitches = log_widths - log_widths[symbols[inked]].mean(), np.exp(log_pitches)
    return [STEP * span for span in spans], STEP * pitches


def _running(values: NDArray) -> NDArray:
    return np.vstack([np.zeros(values.shape[1]), values.cumsum(axis=0, dtype=np.float64)])


@kernel
def _cut(costs: NDArray, text: NDArray, spaces: NDArray, log_widths: NDArray, spans: NDArray) -> None:
    """The cheapest cuts, given running sums of the cost of each template part, then of paper, then of an end.

    There must be a frame for each character.
    """
    count, frames, paper, end = len(text), costs.shape[1] - 1, costs[-2], costs[-1]
    best, before = end.copy(), end.copy()
    taken, penalty = np.zeros((count, frames + 1), np.uint8), np.empty(256)
    for n in range(count):
        best, before = before, best
        left, middle, right = costs[PARTS * text[n]], costs[PARTS * text[n] + 1], costs[PARTS * text[n] + 2]
        widest = min(255, int(np.exp(log_widths[n]) * (6 if spaces[n] else 2.5)) + 2)
        for width in range(1, widest + 1):
            penalty[width] = (SPACE_STIFFNESS if spaces[n] else STIFFNESS) * (
                np.log(width) - log_widths[n]
            ) ** 2
        for t in range(frames + 1):
            best[t] = 1e30
            if abs(t - frames * n // count) < LEEWAY + frames // 4:
                for width in range(1, min(t, widest) + 1):
                    start, third = t - width, (width + 1) // PARTS
                    cost = before[start] + penalty[width] + left[start + third] - left[start]
                    cost += middle[t - third] - middle[start + third] + right[t] - right[t - third]
                    if cost < best[t]:
                        best[t], taken[n, t] = cost, width
            if t and n < count - 1:
                cost = best[t - 1] + paper[t] - paper[t - 1] + GAP_COST * (0.07 if spaces[n] else 1)
                if cost < best[t]:
                    best[t], taken[n, t] = cost, 0
    t = frames
    for other in range(frames):
        if best[other] - end[other] < best[t] - end[t]:
            t = other
    for n in range(count - 1, -1, -1):
        while t and not taken[n, t]:
            t -= 1
        spans[n, 0], spans[n, 1] = t - taken[n, t], t
        t -= taken[n, t]
