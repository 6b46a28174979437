"""Matching a page's lines with its plain text, and saying why teaching fails."""

import re
from dataclasses import replace

import numpy as np
import pytest
from drawn import sentences, typeset
from PIL import Image

from glyphlearn import SourceError
from glyphlearn.datasets.listing import Listing
from glyphlearn.evaluation.causes import likely_cause
from glyphlearn.evaluation.summary import Confusion, Summary, Suspect
from glyphlearn.lines import page_matching
from glyphlearn.lines.examples import open_transcribed, warn_if_tiny
from glyphlearn.lines.geometry import take_line
from glyphlearn.lines.transcribed import TranscribedPage
from glyphlearn.progress import silent

TEXTS = sentences(24, seed=5)
CIPHER = str.maketrans(
    {point: chr(0x10D0 + n) for n, point in enumerate("abcdefghijklmnopqrstuvwxyz0123456789.-")}
)


def page_of(typed, drawn, name="a.png", size=30):
    return TranscribedPage(name, typed, [take_line(np.array(typeset(text, size)))[0] for text in drawn])


def matched(*pages):
    """Each matched text, and the number on its page of the line that it was given."""
    numbers = {id(line): n for page in pages for n, line in enumerate(page.found)}
    lines = page_matching.match_pages(list(pages), [], None, silent)
    return [(line.text, numbers[id(line.geometry)]) for line in lines]


def test_print_is_matched_by_reading_alone_in_any_order(monkeypatch):
    monkeypatch.setattr(page_matching, "Trainer", None)
    codes = [f"lot {number} of water" for number in (1408, 2957, 6033, 7781, 5126)]  # all of one width
    drawn = [*codes[1:], *TEXTS[:8]]
    typed = [*TEXTS[4:8], *codes[:3], *codes[4:], *TEXTS[:4]]
    assert matched(page_of(typed, drawn)) == [(text, drawn.index(text)) for text in typed if text in drawn]


@pytest.mark.parametrize("letters", [{}, CIPHER], ids=["known", "unknown"])
def test_a_page_is_turned_until_it_agrees_with_its_text(tmp_path, letters):
    grey = np.array(typeset("\n".join(TEXTS[:12]), 24))
    for turn in range(4):
        Image.fromarray(np.rot90(grey, turn)).save(tmp_path / f"{turn}.png")
        (tmp_path / f"{turn}.gt.txt").write_text("\n".join(TEXTS[:12]).translate(letters), "utf-8")
    _, (upright, *turned) = open_transcribed(Listing.of(tmp_path), None, silent)
    assert (len(upright.found), len(turned)) == (12, 3)
    for page in turned:
        assert all(np.array_equal(a.grey, b.grey) for a, b in zip(upright.found, page.found, strict=True))


def test_a_script_that_the_starter_cannot_read_is_matched_by_its_words(monkeypatch):
    """The lines are upside down, all as wide as each other, and typed in other letters."""
    monkeypatch.setattr("glyphlearn.lines.training.MOST_STEPS", 200)
    texts = [text[:26].strip() for text in sentences(60, seed=2) if len(text) > 25][:20]
    images = [typeset(text).transpose(Image.Transpose.FLIP_TOP_BOTTOM).resize((380, 56)) for text in texts]
    found = [take_line(np.array(image))[0] for image in images[:12] + images[13:]]
    typed = [text.translate(CIPHER) for text in texts]
    pairs = matched(TranscribedPage("a.png", typed[:3] + typed[4:], found))
    right = {(typed[n], n - (n > 12)) for n in range(20) if n not in (3, 12)}
    assert len(right ^ set(pairs)) <= 4  # A line beside one that is missing may be taken for it.


@pytest.mark.parametrize(
    ("typed", "drawn", "cause"),
    [
        ([" ".join(TEXTS[:3]), " ".join(TEXTS[3:6])], TEXTS[:6], "break the text where the page does"),
        (TEXTS[:3], [f"{TEXTS[n]} {TEXTS[n + 3]} {TEXTS[n + 6]}" for n in range(3)], "a second column"),
        ([text[::-1] for text in TEXTS[:6]], TEXTS[:6], "typed backwards"),
        (TEXTS[:6], TEXTS[6:12], "that this is its text"),
        (TEXTS[:6], [], "No lines of text were found"),
    ],
    ids=range(5),
)
def test_a_page_that_matches_nothing_says_why(typed, drawn, cause):
    with pytest.raises(SourceError, match=rf"a\.png: .*{cause}"):
        matched(page_of(typed, drawn))


def test_texts_that_belong_to_other_images_are_named(caplog):
    good, swapped = page_of(TEXTS[:6], TEXTS[:6], "good.png"), page_of(TEXTS[:6], TEXTS[6:12])
    assert len(matched(good, swapped)) == 6
    assert "a.png: left out 6 of 6 typed lines" in caplog.text
    assert "This text is on good.png" in caplog.text


@pytest.mark.parametrize(("size", "warned"), [(8, True), (14, False)])
def test_tiny_letters_are_warned_of(caplog, size, warned):
    warn_if_tiny([], [page_of([], ["seven happy wizards mix coffee"], size=size)])
    assert ("pixels high" in caplog.text) == warned


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({}, "40 lines are too few"),
        ({"suspects": [Suspect("a", "b", "c")] * 9}, "9 of the 40 texts do not fit"),
        ({"counts": dict.fromkeys("abcdefgh", 2) | {"i": 24}}, "40% of the text is characters seen under"),
        ({"error": 0.8}, "do not belong together"),
        (
            {"confusions": [Confusion("", " ", 3), Confusion(".", ",", 3), Confusion("a", "b", 4)]},
            "60%.*spaces",
        ),
        (
            {"confusions": [Confusion("a", "A", 1), Confusion("a", "b", 1)]},
            "50% of the errors are in capitals",
        ),
    ],
)
def test_a_high_error_is_given_its_cause(changes, cause):
    summary = Summary({"a": 900, "b": 900}, "prose", 8, 0.2, 0.5, None, [Confusion("a", "b", 9)], [])
    assert re.search(cause, likely_cause(replace(summary, **changes), 40))
