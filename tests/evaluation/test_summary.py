"""The range of the expected error."""

import numpy as np
import pytest
from drawn import digits

import glyphlearn
from glyphlearn.cli import reports
from glyphlearn.evaluation.metrics import character_error, independent_characters
from glyphlearn.evaluation.summary import Summary, wilson_interval


def summary_of(error, tried, sample_size=None):
    return Summary({"a": tried, "b": tried}, "", tried, error, 0.0, None, [], [], sample_size)


def of_lines(pairs):
    return summary_of(character_error(pairs), len(pairs), independent_characters(pairs))


def test_wilsons_interval_has_the_textbook_values():
    assert wilson_interval(0.5, 10) == pytest.approx((0.269, 0.731), abs=1e-3)
    assert wilson_interval(0, 20) == pytest.approx((0, 0.119), abs=1e-3)


@pytest.mark.parametrize("error", [0, 0.1, 1, 1.5])
def test_the_range_holds_the_error_and_narrows_with_the_evidence(error):
    ranges = [summary_of(error, tried).error_range for tried in (10, 100, 10_000)]
    assert all(least <= error <= most and least < most for least, most in ranges)
    assert np.ptp(ranges[0]) > np.ptp(ranges[1]) > np.ptp(ranges[2])


def test_errors_that_share_a_line_are_weaker_evidence():
    text = "a" * 40
    spread, bunched = [(text, "b" + text[1:])] * 20, [(text, "b" * 20 + text[20:])] + [(text, text)] * 19
    assert character_error(spread) == character_error(bunched)
    assert np.ptp(of_lines(bunched).error_range) > 2 * np.ptp(of_lines(spread).error_range)


def test_one_line_or_one_label_gives_no_range():
    assert of_lines([("a long and perfect line",) * 2]).error_range is None
    assert of_lines([]).error_range is None
    model = glyphlearn.teach(*digits(5, only="0"))
    assert model.summary.error_range is None
    assert "Expected error: cannot be told from one label" in "\n".join(reports.teaching(model))


def test_the_printed_range_holds_the_tested_error(model):
    least, most = model.summary.error_range
    assert least <= model.test(*digits(40, skip=5)).error <= most < 0.3
    assert f"Expected error: {least:.1%} to {most:.1%}" in "\n".join(reports.teaching(model))
