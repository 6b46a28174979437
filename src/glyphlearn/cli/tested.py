"""The summary that `test` prints. Each function yields lines of text."""

from collections.abc import Iterator
from textwrap import fill

from glyphlearn.cli.reports import WIDTH, confusions
from glyphlearn.evaluation.frames import CameraEvaluation
from glyphlearn.evaluation.metrics import Evaluation, TextEvaluation
from glyphlearn.evaluation.wording import by_status, notes, trade_off_table
from glyphlearn.text import counted, percent

THRESHOLDS = 0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99


def testing(evaluation: Evaluation | TextEvaluation) -> Iterator[str]:
    """Describe a test's errors, confusions, and trade-off between refusing and erring."""
    if isinstance(evaluation, CameraEvaluation):
        return _tested_frames(evaluation)
    return _tested_text(evaluation) if isinstance(evaluation, TextEvaluation) else _tested_glyphs(evaluation)


def _tested_frames(evaluation: CameraEvaluation) -> Iterator[str]:
    total, whole = len(evaluation.taught) + len(evaluation.errors), evaluation.tallies["whole readings"]
    failed = f", {len(evaluation.errors):,} error" if evaluation.errors else ""
    yield f"Tested {counted(total, 'frame')}: {by_status(evaluation.taught)}{failed}."
    yield from _notes(evaluation)
    yield f"Wholly right: {evaluation.right:,} of {total:,} (of the guesses, refused or not)"
    yield f"Wrong among those read: {whole.wrong:,} of {whole.read:,}"
    for name, region in evaluation.regions.items():
        if region.taught:
            right = sum(result.guess == label for label, result in region.taught)
            yield f"Region {name}: {right:,} of {len(region.taught):,} right; {by_status(region.taught)}"
            yield from (f"  {line}" for line in confusions(region.confusions))
        if region.untaught:
            yield f"Region {name}, where it should be refused: {by_status(region.untaught)}"
    yield from _trade_offs(evaluation)


def _tested_text(evaluation: TextEvaluation) -> Iterator[str]:
    yield f"Tested {counted(len(evaluation.taught), 'transcription')}: {by_status(evaluation.taught)}."
    yield from _notes(evaluation)
    if evaluation.error is not None:
        pages = "whole pages; " * evaluation.match_lines
        yield f"CER: {evaluation.error:.2%} ({pages}of the guesses, refused or not)"
    if evaluation.given and evaluation.given.error is not None:
        lines = counted(len(evaluation.given.taught), "line")
        yield f"CER on the given lines: {evaluation.given.error:.2%} ({lines}, read where the XML marks them)"
    for unit, tally in evaluation.tallies.items():
        read, wrong = map(percent, tally.shares)
        wrongly = f", and {tally.wrong:,} of those wrong ({wrong})" if tally.read else ""
        yield f"{unit.capitalize()}: {tally.read:,} of {tally.total:,} read ({read}){wrongly}"
    yield from confusions(evaluation.confusions)
    yield from _trade_offs(evaluation)


def _tested_glyphs(evaluation: Evaluation) -> Iterator[str]:
    total, now = len(evaluation.taught), evaluation.trade_off()
    yield f"Tested {counted(total, 'image')} of taught labels, and {len(evaluation.untaught):,} of others."
    yield from _notes(evaluation)
    if evaluation.error is not None:
        wrong = round(evaluation.error * total)
        yield f"Taught labels: {by_status(evaluation.taught)}"
        yield f"Error: {evaluation.error:.2%} ({wrong:,} of {total:,} guesses, refused or not)"
        yield f"Refused: {sum(evaluation.refusals.values()) / total:.1%}"
        yield f"Wrong among those read: {percent(now.wrong)}"
    if evaluation.untaught:
        yield f"Others: {by_status(evaluation.untaught)}"
    estimated = (
        "" if evaluation.untaught else " (estimated while teaching; test an _unknown folder to measure it)"
    )
    yield f"False accepts: {percent(now.false_accept)}{estimated}"
    yield from confusions(evaluation.confusions)
    yield from _trade_offs(evaluation)


def _notes(evaluation: Evaluation | TextEvaluation) -> Iterator[str]:
    return (fill(f"Note: {note}", WIDTH, subsequent_indent="  ") for note in notes(evaluation))


def _trade_offs(evaluation: Evaluation | TextEvaluation) -> Iterator[str]:
    columns, rows = trade_off_table(evaluation, THRESHOLDS)
    widths = [max(len(heading), len("100.0%")) for heading in columns]
    yield ""
    yield "  --min-confidence   " + "   ".join(map(str.rjust, columns, widths))
    for least, cells in rows.items():
        mark = ">" if least == evaluation.min_confidence else " "
        yield f"{mark} {least:16g}   " + "   ".join(map(str.rjust, cells, widths))
