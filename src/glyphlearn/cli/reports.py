"""The summaries that `teach`, `test` and `info` print. Each function yields lines of text."""

from __future__ import annotations

from collections.abc import Iterator
from textwrap import fill
from typing import TYPE_CHECKING

from glyphlearn.results import UNKNOWN
from glyphlearn.text import percent

if TYPE_CHECKING:
    from glyphlearn.evaluation.summary import Confusion
    from glyphlearn.model import Evaluation, Model, Summary, TextEvaluation

POOR_CER = 0.15  # Above this character error rate, the user is told to check the transcriptions.
RARE = 3  # A character with fewer examples than this is often misread, so it is listed.
MAX_RARE, MAX_SHOWN = 60, 10  # The lists of rare characters, and all other lists, are cut to these lengths.
THRESHOLDS = 0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99


def count(number: int, thing: str) -> str:
    """Return a number with its noun, as in "1 file" or "1,200 files"."""
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def teaching(model: Model) -> Iterator[str]:
    """Describe what a model was taught, and the error that it expects."""
    return (
        _taught_glyphs(model.summary)
        if model.layout == "glyph"
        else _taught_lines(model.summary, len(model.examples))
    )


def _taught_lines(summary: Summary, lines: int) -> Iterator[str]:
    yield f"Taught {count(len(summary.counts), 'character')} from {count(lines, 'line')}."
    if summary.error is None:
        yield "Expected CER: cannot be told from fewer than 6 transcribed lines."
    else:
        tried = f"on {count(summary.tried, 'line')}, before they were taught"
        yield f"Expected CER: {summary.error:.1%}, with {summary.refused:.1%} of characters refused ({tried})"
        if summary.error > POOR_CER:
            yield "  That is high. Check the transcriptions, and add more lines."
    if rare := [character for character, number in summary.counts.items() if number < RARE]:
        yield f"Seen only once or twice: {' '.join(rare[:MAX_RARE])}{' ...' * (len(rare) > MAX_RARE)}"
    yield from _confusions(summary.confusions)
    if summary.suspects:
        yield "Lines whose text does not fit the image, which were kept but not learnt from:"
        yield from _first_few(
            [f"{name} is typed {text!r} but reads {guess!r}" for name, text, guess in summary.suspects]
        )


def _taught_glyphs(summary: Summary) -> Iterator[str]:
    labels = {label: number for label, number in summary.counts.items() if label != UNKNOWN}
    refusals = summary.counts.get(UNKNOWN, 0)
    taught = f"Taught {count(len(labels), 'label')} from {count(sum(labels.values()), 'example')}"
    yield taught + (f", and {count(refusals, 'image')} to refuse." if refusals else ".")
    yield f"Looks at: {summary.looks_at}"
    if summary.error is None:
        yield "Expected error: cannot be told, as no label has two different examples, so confidence is a"
        yield "  cautious guess. Add a second example of each label."
    else:
        tried = f"by leaving out each of {count(summary.tried, 'example')}"
        yield f"Expected error: {summary.error:.1%}, with {summary.refused:.0%} refused ({tried})"
    if summary.false_accept is not None:
        yield f"Expected false accepts: {summary.false_accept:.0%} (by leaving out each label in turn)"
    yield from _confusions(summary.confusions)
    if summary.suspects:
        yield "Examples that look mislabelled:"
        yield from _first_few(
            [f"{name} is labelled {label} but looks like {guess}" for name, label, guess in summary.suspects]
        )


def testing(evaluation: Evaluation | TextEvaluation) -> Iterator[str]:
    """Describe a test's errors, confusions, and trade-off between refusing and erring."""
    from glyphlearn.model import TextEvaluation

    return _tested_text(evaluation) if isinstance(evaluation, TextEvaluation) else _tested_glyphs(evaluation)


def _tested_text(evaluation: TextEvaluation) -> Iterator[str]:
    yield f"Tested {count(len(evaluation.taught), 'transcription')}."
    if evaluation.error is not None:
        yield f"CER: {evaluation.error:.2%} (of the guesses, refused or not)"
    yield from _confusions(evaluation.confusions)
    yield ""
    yield "  --min-confidence   characters read   wrong among read"
    for least in sorted({*THRESHOLDS, evaluation.min_confidence}):
        _, read, wrongly, _ = evaluation.trade_off(least)
        mark = ">" if least == evaluation.min_confidence else " "
        yield f"{mark} {least:16g} {percent(read):>17} {percent(wrongly):>18}"


def _tested_glyphs(evaluation: Evaluation) -> Iterator[str]:
    total, now = len(evaluation.taught), evaluation.trade_off()
    yield f"Tested {count(total, 'image')} of taught labels, and {len(evaluation.untaught):,} of others."
    if evaluation.error is not None:
        wrong = round(evaluation.error * total)
        yield f"Error: {evaluation.error:.2%} ({wrong:,} of {total:,} guesses, refused or not)"
        refusals = ", ".join(f"{number:,} {status}" for status, number in evaluation.refusals.items())
        yield f"Refused: {sum(evaluation.refusals.values()) / total:.1%}" + (
            f" ({refusals})" if refusals else ""
        )
        yield f"Wrong among those read: {percent(now.wrong)}"
    estimated = (
        "" if evaluation.untaught else " (estimated while teaching; test an _unknown folder to measure it)"
    )
    yield f"False accepts: {percent(now.false_accept)}{estimated}"
    yield from _confusions(evaluation.confusions)
    yield ""
    yield "  --min-confidence    read   wrong among read   false accepts"
    for least in sorted({*THRESHOLDS, now.min_confidence}):
        read, wrongly, false_accepts = map(percent, evaluation.trade_off(least)[1:])
        mark = ">" if least == now.min_confidence else " "
        yield f"{mark} {least:16g} {read:>7} {wrongly:>18} {false_accepts:>15}"


def contents(model: Model) -> Iterator[str]:
    """Describe a model's options, teaching and labels."""
    summary = model.summary
    yield f"A {model.layout} model, method {model.method}, seed {model.seed}. It holds the taught images."
    yield from teaching(model)
    yield "Labels, with their numbers of examples:"
    listed = "  ".join(f"{label}\0({number})" for label, number in summary.counts.items())
    yield fill(listed, 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False).replace(
        "\0", " "
    )


def examples(model: Model) -> Iterator[str]:
    """List each taught example with its label."""
    return (f"{name} is labelled {label}" for name, label in model.examples.items())


def _confusions(confusions: list[Confusion]) -> Iterator[str]:
    if confusions:
        yield "Commonest confusions:"
        yield from _first_few(
            [f"{_shown(label)} taken for {_shown(guess)}: {times}" for label, guess, times in confusions]
        )


def _shown(label: str) -> str:
    return {"": "(nothing)", " ": "(space)"}.get(label, label)


def _first_few(lines: list[str]) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:MAX_SHOWN])
    if len(lines) > MAX_SHOWN:
        yield f"  and {len(lines) - MAX_SHOWN:,} more"
