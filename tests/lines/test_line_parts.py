"""The line engine's image and text helpers, each against a case worked by hand."""

import numpy as np
import pytest
from drawn import sentences, typeset
from PIL import ImageFont

from glyphlearn.evaluation.metrics import character_confusions, character_error
from glyphlearn.lines.alphabet import Transcriptions, base_of, visual_clusters
from glyphlearn.lines.features import CHANNELS, frames
from glyphlearn.lines.forced_alignment import align_by_network
from glyphlearn.lines.geometry import find_geometry
from glyphlearn.lines.normalise import MARGIN, Normalisation, normalise, packed
from glyphlearn.lines.profile import choose_profile
from glyphlearn.lines.recogniser import LineRecogniser
from glyphlearn.lines.synthetic_text import synthetic_texts
from glyphlearn.lines.template_alignment import align_by_templates
from glyphlearn.lines.validation import hold_out
from glyphlearn.text import characters

# ruff: noqa: RUF001


def test_characters_keep_their_marks():
    assert characters(" e\u0301q\u0303\u0304  \ufb01\n") == ["\xe9", "q\u0303\u0304", " ", "\ufb01"]


def test_a_conjunct_is_cut_whole_and_learnt_from_its_parts():
    assert visual_clusters("स्थिति क", right_to_left=False) == ["स्थि", "ति", " ", "क"]
    spelling = Transcriptions(["कि की तु", "ति"], starter=[], open_alphabet=True)
    assert spelling.alphabet == [" ", "क", "त", "ि", "ी", "ु"]
    assert spelling.symbols[1].tolist() == [2, 3]


def test_prose_gets_the_starters_letters_of_its_own_script_and_values_get_none():
    starter = [" ", "7", "a", "b", "ж", "ξ"]
    prose, values = (Transcriptions([text], starter, text == "да") for text in ("да", "12"))
    assert (prose.alphabet, prose.outsiders) == ([" ", "а", "д", "7", "ж"], [])
    assert (values.alphabet, values.outsiders) == ([" ", "1", "2"], ["7", "a", "b"])


def test_a_new_letter_starts_from_its_base():
    assert list(map(base_of, "ẽꝑŦϊ√")) == ["e", "p", "T", "ι", "√"]


@pytest.mark.parametrize(
    ("texts", "name"),
    [
        (["018025.83", "-7", "12:30"], "values"),
        (["LOT 7A-22", "EXP 03 MAR 2027", "12.5 kWh"], "values"),
        (["In 1476 it was printed", "23", "24"], "prose"),
        (["ARRIVE 12 NOON SEND THE CAR", "STOP"], "prose"),
        (["وكذلك 38", "श्री १२"], "prose"),
    ],
)
def test_the_texts_choose_the_profile(texts, name):
    assert choose_profile(texts).name == name


def test_lines_with_one_text_are_held_out_together_and_count_once():
    texts = [f"line {n}" for n in range(10)] * 4
    validation, held = hold_out(texts, np.ones(40, bool), np.random.default_rng(0))
    assert len(validation) == 2
    assert held == [line for line in range(40) if line % 10 in validation]


def test_geometry_follows_a_sloping_line_and_normalisation_undoes_its_slant():
    level = typeset("minimum illumination in the mill", margin=40)
    geometry = find_geometry(np.array(level.rotate(3, fillcolor=255)))
    assert (geometry.centre[0] - geometry.centre[-1]) / level.width == pytest.approx(
        np.tan(np.radians(3)), abs=0.012
    )
    assert geometry.size == pytest.approx(find_geometry(np.array(level)).size, rel=0.1)
    assert geometry.lightness < -1
    italic = level.transform(level.size, 0, (1, 0.3, -15, 0, 1, 0), fillcolor=255)
    assert normalise(
        find_geometry(np.array(italic)), Normalisation(1, 1, light=False)
    ).slant == pytest.approx(-0.3, abs=0.05)


def test_frames_tell_the_sides_of_a_stroke_apart():
    ink = np.zeros((32, 40), np.float32)
    ink[:, 14:26] = 1
    strongest = frames(ink).reshape(20, -1, CHANNELS).mean(axis=1).argmax(axis=1)
    assert (strongest[6], strongest[10], strongest[13]) == (0, 8, 1)  # rising, inked, falling
    assert abs(frames(ink)[:4]).max() < 1e-6


@pytest.mark.parametrize("by", ["templates", "network"])
def test_alignment_finds_each_character(by):
    texts, font, scale = sentences(25, seed=0), ImageFont.load_default(26), Normalisation(1, 1, light=False)
    geometries = [find_geometry(np.array(typeset(text, 26))) for text in texts]
    engine = LineRecogniser.starter().engine
    symbols = [np.array(list(map(engine.alphabet.index, text))) for text in texts]
    read = [engine.hypothesis(geometry, scale) for geometry in geometries]
    if by == "templates":
        images = [packed(line.normalised.ink) for line in read]
        spans = align_by_templates(images, symbols, np.full(25, 12.0), len(engine.alphabet))
    else:
        spans = [
            align_by_network(
                line.posteriors, line.normalised.ink, text, np.ones_like(text), engine.widths[text]
            )
            for line, text in zip(read, symbols, strict=True)
        ]
    misses = [
        abs(span.mean() - (MARGIN + 10 + font.getlength(text[:at]) + font.getlength(text[at]) / 2))
        for text, line in zip(texts, spans, strict=True)
        for at, span in enumerate(line)
    ]
    assert np.mean(np.array(misses) < 4) > 0.95


def test_synthetic_text_shows_every_character_and_gives_digits_no_spaces():
    assert set("".join(synthetic_texts("0123.-"))) == set("0123.-")
    assert all(pair in "".join(synthetic_texts("AO01")) for pair in ("A0", "1O"))  # as in a code
    assert set("".join(synthetic_texts("abC1,"))) == set("abC1, ")


def test_character_error_and_confusions():
    pairs = [("e\u0301t\u00e9  x", "\u00e9te\nx"), ("abcde", "abde")]
    assert character_error(pairs) == 2 / 10
    assert character_confusions(pairs) == [("\u00e9", "e", 1), ("c", "", 1)]
