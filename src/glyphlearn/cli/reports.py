"""What `teach`, `test` and `info` tell people, line by line."""

from __future__ import annotations

from collections.abc import Iterator
from textwrap import fill
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from glyphlearn.model import Evaluation, Model, Summary
    from glyphlearn.model.summary import Confusion

SHOWN = 10  # of a list that may be long
THRESHOLDS = 0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99


def count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def teaching(summary: Summary) -> Iterator[str]:
    labels = {label: number for label, number in summary.counts.items() if label != "_unknown"}
    refusals = summary.counts.get("_unknown", 0)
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
        yield from _some(
            [f"{name} is labelled {label} but looks like {guess}" for name, label, guess in summary.suspects]
        )


def testing(evaluation: Evaluation) -> Iterator[str]:
    total, now = len(evaluation.taught), evaluation.trade_off()
    yield f"Tested {count(total, 'image')} of taught labels, and {len(evaluation.untaught):,} of others."
    if evaluation.error is not None:
        wrong = round(evaluation.error * total)
        yield f"Error: {evaluation.error:.2%} ({wrong:,} of {total:,} guesses, refused or not)"
        refusals = ", ".join(f"{number:,} {status}" for status, number in evaluation.refusals.items())
        yield f"Refused: {sum(evaluation.refusals.values()) / total:.1%}" + (
            f" ({refusals})" if refusals else ""
        )
        yield f"Wrong among those read: {_percent(now.wrong)}"
    estimated = (
        "" if evaluation.untaught else " (estimated while teaching; test an _unknown folder to measure it)"
    )
    yield f"False accepts: {_percent(now.false_accept)}{estimated}"
    yield from _confusions(evaluation.confusions)
    yield ""
    yield "  --min-confidence    read   wrong among read   false accepts"
    for least in sorted({*THRESHOLDS, now.min_confidence}):
        read, wrongly, let_in = map(_percent, evaluation.trade_off(least)[1:])
        mark = ">" if least == now.min_confidence else " "
        yield f"{mark} {least:16g} {read:>7} {wrongly:>18} {let_in:>15}"


def contents(model: Model) -> Iterator[str]:
    summary = model.summary
    yield f"A glyph model, by method {model.method} with seed {model.seed}. It holds the taught images."
    yield from teaching(summary)
    yield "Labels, with their numbers of examples:"
    listed = "  ".join(f"{label}\0({number})" for label, number in summary.counts.items())
    yield fill(listed, 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False).replace(
        "\0", " "
    )


def examples(model: Model) -> Iterator[str]:
    return (f"{name} is labelled {label}" for name, label in model.examples.items())


def _confusions(confusions: list[Confusion]) -> Iterator[str]:
    if confusions:
        yield "Commonest confusions:"
        yield from _some([f"{label} taken for {guess}: {times}" for label, guess, times in confusions])


def _some(lines: list[str]) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:SHOWN])
    if len(lines) > SHOWN:
        yield f"  and {len(lines) - SHOWN:,} more"


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
