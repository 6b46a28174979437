"""The summaries that `teach` and `info` print. Each function yields lines of text."""

from __future__ import annotations

from collections.abc import Iterator
from textwrap import fill
from typing import TYPE_CHECKING, cast

from glyphlearn.results import UNKNOWN
from glyphlearn.text import counted

if TYPE_CHECKING:
    from glyphlearn.cameras.recogniser import CameraSummary
    from glyphlearn.evaluation.summary import Confusion
    from glyphlearn.model import Model, Summary

POOR_CER = 0.15  # Above this character error rate, the user is told the likely cause.
RARE = 3  # A character with fewer examples than this is often misread, so it is listed.
MAX_RARE, MAX_SHOWN = 60, 10  # The lists of rare characters, and all other lists, are cut to these lengths.
DIGITS = set("0123456789")
WIDTH = 100  # Long lines are wrapped at this many characters.


def teaching(model: Model) -> Iterator[str]:
    """Describe what a model was taught, and the error that it expects."""
    if model.layout == "glyph":
        return _taught_glyphs(model.summary)
    if model.layout == "regions":
        return _taught_regions(cast("CameraSummary", model.summary))
    return _taught_lines(model.summary, len(model.examples), model.layout)


def _taught_regions(summary: CameraSummary) -> Iterator[str]:
    for regions, kind, examples, own in summary.parts:
        names = ", ".join(regions)
        yield f"The regions {names} hold {kind}s." if regions[1:] else f"The region {names} holds a {kind}."
        said = _taught_lines(own, examples) if kind == "line" else _taught_glyphs(own)
        yield from (f"  {line}" for line in said)
        if kind != "dial" and own.counts.keys() & DIGITS and (unseen := sorted(DIGITS - own.counts.keys())):
            yield f"  Digits never seen, which will be refused: {' '.join(unseen)}. Add frames that show them"
            if kind == "line":
                yield "    or, with --update, a like font: --font FILE --chars 0123456789"


def _taught_lines(summary: Summary, lines: int, kind: str = "line") -> Iterator[str]:
    yield f"Taught {counted(len(summary.counts), 'character')} from {counted(lines, kind)}."
    yield f"Reads the text as {summary.looks_at}."
    if summary.error is None or summary.error_range is None:
        yield "Expected CER: cannot be told, as too few lines could be held out. That takes at least 10 real"
        yield "  lines with different texts. Add more, or measure it with: glyphlearn test"
    else:
        tried = f"{summary.error:.1%} on {counted(summary.tried, 'line')}, before they were taught"
        yield f"Expected CER: {_range(*summary.error_range)} ({tried})"
        if summary.error > POOR_CER:
            from glyphlearn.evaluation.causes import likely_cause

            yield _filled(f"That is high. {likely_cause(summary, lines)}")
        yield f"Expected refusals: {summary.refused:.0%} of words"
    if rare := [character for character, number in summary.counts.items() if number < RARE]:
        yield f"Seen only once or twice: {' '.join(rare[:MAX_RARE])}{' ...' * (len(rare) > MAX_RARE)}"
    yield from confusions(summary.confusions)
    if summary.suspects:
        yield "Lines whose text does not fit the image, which were kept but not learnt from:"
        yield from _first_few(
            [f"{name} is typed {text!r} but reads {guess!r}" for name, text, guess in summary.suspects]
        )
    if summary.not_found:
        yield "Photos in which the value was not found. Check its text, or give its box in a .box.json file:"
        yield from (f"  {name}" for name in summary.not_found)


def _taught_glyphs(summary: Summary) -> Iterator[str]:
    labels = {label: number for label, number in summary.counts.items() if label != UNKNOWN}
    refusals = summary.counts.get(UNKNOWN, 0)
    taught = f"Taught {counted(len(labels), 'label')} from {counted(sum(labels.values()), 'example')}"
    yield taught + (f", and {counted(refusals, 'image')} to refuse." if refusals else ".")
    yield f"Looks at: {summary.looks_at}"
    if not summary.tried and all(number == 1 for number in labels.values()):
        yield "Expected error: cannot be told, as no label has two different examples, so confidence is a"
        yield "  cautious guess. Add a second example of each label."
    elif summary.error is None or summary.error_range is None:
        few = "so few different examples" if summary.tried else "examples that are near copies"
        why = f"from {'one label' if len(labels) == 1 else few}"
        yield f"Expected error: cannot be told {why}. Measure it with glyphlearn test, and put"
        yield f"  images that should be refused under {UNKNOWN}."
    else:
        tried = f"{summary.error:.1%} by leaving out each of {counted(summary.tried, 'example')}"
        yield f"Expected error: {_range(*summary.error_range)} ({tried})"
    if summary.refused is not None:
        yield f"Expected refusals: {summary.refused:.0%}"
    if summary.false_accept is not None:
        yield f"Expected false accepts: {summary.false_accept:.0%} (by leaving out each label in turn)"
    yield from confusions(summary.confusions)
    if summary.suspects:
        yield "Examples that look mislabelled:"
        yield from _first_few(
            [f"{name} is labelled {label} but looks like {guess}" for name, label, guess in summary.suspects]
        )


def contents(model: Model) -> Iterator[str]:
    """Describe a model's options, teaching and labels."""
    if not model.examples:
        yield "The starter: the built-in network as it comes, trained on open fonts. It reads lines and pages"
        yield "of ordinary print, and holds no examples."
        yield "Expected CER: cannot be told without your lines. To measure it: glyphlearn test starter SOURCE"
        yield f"It reads {counted(len(model.labels), 'character')}:"
        yield _filled(" ".join(model.labels))
        return
    yield f"A {model.layout} model, method {model.method}, seed {model.seed}. It holds the taught images."
    yield from teaching(model)
    yield "Labels, with their numbers of examples:"
    listed = "  ".join(f"{label}\0({number})" for label, number in model.summary.counts.items())
    yield _filled(listed).replace("\0", " ")


def _filled(text: str) -> str:
    return fill(text, WIDTH, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)


def _range(least: float, most: float) -> str:
    return f"{least:.1%} to {most:.1%}"


def examples(model: Model) -> Iterator[str]:
    """List each taught example with its label."""
    return (f"{name} is labelled {label}" for name, label in model.examples.items())


def confusions(counted: list[Confusion]) -> Iterator[str]:
    """List the commonest confusions, if there are any."""
    if counted:
        yield "Commonest confusions:"
        yield from _first_few(
            [f"{_shown(label)} taken for {_shown(guess)}: {times}" for label, guess, times in counted]
        )


def _shown(label: str) -> str:
    return {"": "(nothing)", " ": "(space)"}.get(label, label)


def _first_few(lines: list[str]) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:MAX_SHOWN])
    if len(lines) > MAX_SHOWN:
        yield f"  and {len(lines) - MAX_SHOWN:,} more"
