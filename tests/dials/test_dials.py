"""Dials and gauges: what is taken for one, and how it is read."""

import numpy as np
import pytest
from drawn import digits
from panels import dial, filmed

from glyphlearn.constraints.constraint import Constraint
from glyphlearn.datasets.examples import Examples
from glyphlearn.datasets.listing import Listing
from glyphlearn.dials.dial import Dial
from glyphlearn.dials.scale import Marks, spelt
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.images.load import load_pages
from glyphlearn.progress import silent


def taught(images, labels):
    return Dial.fit(Examples.opened(Listing.of(images, labels), None, silent), False)


def read(model, images, pattern=None):
    pictures = ImageBatch.of([next(load_pages(image)) for image in images])
    return model.glyph_reader(Constraint(pattern=pattern), None)(pictures)


@pytest.fixture(scope="module")
def counter():
    """It runs anticlockwise, and was never seen at 0, 4 or 9. One label is wrong, and one mistyped."""
    rng, values = np.random.default_rng(0), [1, 2, 3, 5, 6, 7, 8] * 4
    images = [filmed(rng, dial(50 - 36 * (value + rng.uniform(-0.45, 0.45)))) for value in values]
    return taught(images, [6, 222, *values[2:]])


def test_values_that_were_not_taught_are_read(counter):
    rng = np.random.default_rng(1)
    results = read(counter, [filmed(rng, dial(50 - 36 * value)) for value in range(10)])
    assert [result.text for result in results] == list("0123456789")


def test_wrong_labels_are_named(counter):
    summary = counter.summary(counter.texts)
    assert [suspect[:2] for suspect in summary.suspects] == [("222/#1", "222"), ("6/#0", "6")]
    assert "anticlockwise from 0 to 9" in summary.looks_at


def test_doubt_is_refused(counter):
    rng = np.random.default_rng(2)
    between = read(counter, [filmed(rng, dial(50 - 36 * value)) for value in np.linspace(2.2, 2.8, 13)])
    assert [result.text for result in between] == sorted(
        (result.text for result in between), key=["2", None, "3"].index
    )
    assert {result.status for result in between} == {"read", "ambiguous"}
    two = np.minimum(dial(14), dial(194))
    others = [
        dial(0, colour=(215, 215, 215)),
        np.zeros((100, 100), np.uint8),
        rng.integers(0, 255, (100, 100, 3), np.uint8),
    ]
    assert {result.status for result in read(counter, others)} == {"unknown"}
    assert read(counter, [two])[0].text is None
    assert read(counter, [dial(14)], "[2-9]")[0].status == "mismatch"


def test_a_gauge_with_a_thin_black_needle_and_a_low_pivot():
    def gauge(value):
        return filmed(rng, dial(-75 + 30 * value, (160, 90), (0.5, 0.9), (30, 30, 30), 2), 0.2)

    rng = np.random.default_rng(3)
    values = np.r_[0, 5, rng.uniform(0, 5, 28)]
    model = taught(
        [gauge(value) for value in values], [f"{round(5 * v) / 5:.1f}".replace(".", ",") for v in values]
    )
    wanted = np.arange(26) / 5
    results = read(model, [gauge(value) for value in wanted])
    assert [result.guess for result in results] == [f"{value:.1f}".replace(".", ",") for value in wanted]
    assert np.mean([result.status == "read" for result in results]) > 0.8
    assert read(model, [gauge(5.4)])[0].status == "unknown"


def test_digits_and_words_are_no_dial():
    images, labels = digits(4)
    assert taught(images, labels) is None
    assert taught([dial(90 * n) for n in range(4)], ["N", "E", "S", "W"]) is None


@pytest.mark.parametrize(
    ("value", "labels", "text"),
    [
        (7, ["1", "9"], "7"),
        (7, ["05", "10"], "07"),
        (2, ["0,5", "1,0"], "2,0"),
        (2, ["0.5", "1"], "2"),
        (-1.5, ["1"], "-1.5"),
    ],
)
def test_values_are_written_as_the_labels_are(value, labels, text):
    assert spelt(value, labels) == text


def test_marks_close_a_circle_only_where_they_nearly_fill_one():
    assert Marks.of(np.array([2.0, 4, 8]), np.radians(35)).circle()[:3] == (0, 1, 10)
    assert Marks.of(np.arange(1.0, 13), np.radians(31)).circle()[:3] == (1, 1, 12)
    assert Marks.of(np.array([0.0, 20, 120]), np.radians(1.5)).circle() is None
