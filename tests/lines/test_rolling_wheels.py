import json

import numpy as np
import pytest
from counters import counter

import glyphlearn
from glyphlearn.lines import training
from glyphlearn.lines.rolling_wheels import find_turn


@pytest.fixture(scope="module")
def wheels():
    """A model that has seen only wheels at rest."""
    rng = np.random.default_rng(0)
    values = rng.integers(0, 100_000, 16)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "PHOTO_STEPS", 1.5)
        return glyphlearn.teach([counter(rng, v) for v in values], [f"{v:05}" for v in values], layout="line")


def test_wheels_at_rest_are_read(wheels):
    rng = np.random.default_rng(1)
    for value in 531, 48200, 71999:
        assert wheels.read(counter(rng, value)).text == f"{value:05}"


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("window", [1.3, 1.8])
def test_a_turning_wheel_is_never_read_as_its_next_digit(wheels, direction, window):
    rng = np.random.default_rng(2)
    for value in 531, 48265, 30479, 62199:
        for phase in 0.3, 0.5, 0.7, 0.8, 0.85:
            result = wheels.read(counter(rng, value + phase, window=window, direction=direction))
            assert result.status != "read" or result.text == f"{value:05}"


def test_the_digit_that_is_leaving_is_the_guess_in_a_crop_and_in_a_region(wheels, tmp_path):
    pixels = counter(np.random.default_rng(3), 7531.85, window=1.8, pitch=1.3)
    box = [40, 40, 40 + pixels.shape[1], 40 + len(pixels)]
    (regions := tmp_path / "r.json").write_text(json.dumps({"regions": [{"name": "total", "box": box}]}))
    for result in wheels.read(pixels), wheels.read(np.pad(pixels, 40, "edge"), regions=regions):
        assert (result.status, result.text, result.guess) == ("ambiguous", "0753\ufffd", "07531")
    assert wheels.read(pixels, pattern=r"\d{5}").status == "ambiguous"


@pytest.mark.parametrize(
    ("number", "last", "turn"),
    [
        ("12345", [[(18, 38)], [(20, 40)]], None),
        ("12345", [[(18, 38)], [(25, 45), (14, 20)]], (1, 5, True)),
        ("12345", [[(18, 38)], [(15, 35)]], (1, -5, False)),
        ("12340", [[(23, 43)], [(25, 45)]], (2, 5, False)),  # a carry
        ("12345", [[(18, 38)], [(28, 40), (20, 25)]], None),  # a small decimal under a unit
        ("12345", [[(18, 38)], [(18, 30)]], None),  # a superscript
    ],
)
def test_a_step_in_a_sloping_line_is_a_turn(number, last, turn):
    cells = [np.array(cell) for cell in ([(12, 32)], [(14, 34)], [(16, 36)], *last)]
    assert find_turn(cells, 16.0 * np.arange(5), number) == (turn and pytest.approx(turn))
