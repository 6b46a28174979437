"""Rows of glyphs among clutter."""

import numpy as np
import pytest

from glyphlearn.glyphs.rows import spaced_out

PLACES = np.arange(0, 130, 2.0)


def chosen(sure, doubtful, cell):
    odds = np.full(len(PLACES), -4.0)
    odds[np.isin(PLACES, sure)], odds[np.isin(PLACES, doubtful)] = 5, -1
    return PLACES[spaced_out(PLACES, odds, cell)].tolist()


@pytest.mark.parametrize("cell", [20, 26, 32])
def test_a_doubtful_glyph_keeps_its_place_however_loosely_the_examples_were_cropped(cell):
    assert chosen([14, 34, 74, 94], [54, 114], cell) == [14, 34, 54, 74, 94, 114]


def test_the_space_between_glyphs_that_stand_apart_is_no_glyph():
    assert chosen([8, 36, 64, 92, 120], [22, 50], cell=20) == [8, 36, 64, 92, 120]


def test_blank_windows_are_never_chosen():
    assert spaced_out(PLACES, np.full(len(PLACES), -np.inf), 20) == []
