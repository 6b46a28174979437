"""The words and the table in which both the terminal and the HTML report give an evaluation."""

from collections.abc import Iterable

from glyphlearn.evaluation.metrics import Evaluation, TextEvaluation, count_statuses
from glyphlearn.results import Result
from glyphlearn.text import percent


def by_status(pairs: Iterable[tuple[str, Result]]) -> str:
    """Count labelled results by status, as in "19 read, 70 mismatch, 11 unknown"."""
    return ", ".join(f"{number:,} {status}" for status, number in count_statuses(pairs).items())


def notes(evaluation: Evaluation | TextEvaluation) -> list[str]:
    """Return what must be known so as not to be misled by the figures."""
    said, text = [], evaluation if isinstance(evaluation, TextEvaluation) else None
    if evaluation.seen:
        said.append(
            f"{evaluation.seen:,} of the tested {'lines' if text else 'images'} "
            f"{'was' if evaluation.seen == 1 else 'were'} taught to this model, so these figures flatter it. "
            "Test on images that it has not seen."
        )
    if text and text.given_lines:
        said.append(
            "The lines were read where the XML marks them, so finding them was not tested. "
            "Without --layout line, a model of lines scores whole pages too."
        )
    if text and text.match_lines:
        said.append(
            "Whole pages were read. Found and true lines were matched one to one, "
            "and an unmatched line counts in full. What that adds to the CER on the given lines "
            "comes from finding the lines, or from text that nobody transcribed."
        )
    return said


def trade_off_table(
    evaluation: Evaluation | TextEvaluation, thresholds: Iterable[float]
) -> tuple[list[str], dict[float, list[str]]]:
    """Return the headings, and the cells for each of these thresholds and for the one in use."""
    tabled = sorted({*thresholds, evaluation.min_confidence})
    shares: dict[float, tuple[float | None, ...]]
    if isinstance(evaluation, TextEvaluation):
        headings = ["words read", "wrong among read", "whole readings read", "wrong among read"]
        shares = {t: evaluation.trade_off(t)[1:3] + evaluation.trade_off(t, whole=True)[1:3] for t in tabled}
    else:
        headings = ["read", "wrong among read", "false accepts"]
        shares = {t: evaluation.trade_off(t)[1:] for t in tabled}
    return headings, {threshold: list(map(percent, row)) for threshold, row in shares.items()}
