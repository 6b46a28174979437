import random
import subprocess
import sys

import pytest

from glyphlearn.direction import is_right_to_left, to_logical, to_visual

# Capitals stand for right-to-left letters, and # and @ for Arabic-Indic digits.
DIGITS = {ord("#"): 0x661, ord("@"): 0x662}
HEBREW = {ord("A") + i: 0x5D0 + i for i in range(26)} | DIGITS
ARABIC = {ord("A") + i: 0x628 + i for i in range(19)} | DIGITS


def typed(seen, right_to_left):
    order = to_logical(seen, right_to_left)
    assert sorted(place for place, _ in order) == list(range(len(seen)))
    return [character for _, character in order]


@pytest.mark.parametrize(
    ("script", "right_to_left", "logical", "visual"),
    [
        (HEBREW, True, "", ""),
        (HEBREW, True, "AB win 95", "win 95 BA"),
        (HEBREW, True, "AB python linux", "python linux BA"),
        (HEBREW, True, "python linux.", ".python linux"),
        (HEBREW, True, "AB (CD) [E]", "[E] (DC) BA"),
        (HEBREW, True, "1) AB", "BA (1"),
        (HEBREW, True, "AB (word) CD", "DC (word) BA"),
        (HEBREW, True, "AB word (beta) CD", "DC word (beta) BA"),
        (HEBREW, True, "AB 12-15 C -1,234.5 D 50%", "50% D 1,234.5- C 12-15 BA"),
        (HEBREW, True, "A-3/4/2020", "3/4/2020-A"),
        (ARABIC, True, "AB 12-15 C 50%", "%50 C 15-12 BA"),
        (ARABIC, True, "12-15 AB win 95", "win 95 BA 12-15"),
        (ARABIC, True, "AB #@/@# C", "C #@/@# BA"),
        (HEBREW, False, 'he said "AB (CD) 12 EF" twice', 'he said "FE 12 (DC) BA" twice'),
        (HEBREW, False, "plain (text) 12", "plain (text) 12"),
    ],
)
def test_known_lines_go_both_ways(script, right_to_left, logical, visual):
    logical, visual = list(logical.translate(script)), list(visual.translate(script))
    assert to_visual(logical, right_to_left) == visual
    assert typed(visual, right_to_left) == logical


def test_marks_stay_with_their_base_and_places_point_into_what_was_seen():
    pointed, bet = "\u05d0\u05b8", "\u05d1"
    assert to_visual(["(", pointed, bet], True) == [bet, pointed, ")"]
    assert to_logical([bet, pointed, ")"], True) == [(2, "("), (1, pointed), (0, bet)]


def test_all_texts_decide_the_direction_together():
    assert is_right_to_left(text.translate(HEBREW) for text in ["AB python", "ABC DEF 123456789"])
    assert not is_right_to_left(["AB python".translate(ARABIC)])
    assert not is_right_to_left([])


@pytest.mark.parametrize("script", [HEBREW, ARABIC])
@pytest.mark.parametrize("right_to_left", [True, False])
def test_the_order_found_is_displayed_as_what_was_seen(script, right_to_left):
    rng = random.Random(0)
    words = [
        "ABC",
        "DE,",
        "(FG HI)",
        "win",
        "win 95",
        "a (b) c",
        "12-15",
        "1,234.5",
        "50%",
        "-3",
        "#@",
        "[7]",
    ]
    main = "JKL" if right_to_left else "word"
    for _ in range(200):
        line = f" {main} ".join(rng.choices(words, k=rng.randint(1, 6))).translate(script)
        seen = to_visual(line, right_to_left)
        assert to_visual(typed(seen, right_to_left), right_to_left) == seen


@pytest.mark.parametrize("right_to_left", [True, False])
def test_any_characters_are_kept(right_to_left):
    rng = random.Random(0)
    points = ["", *"a1 -%,\u05d0\u0627\u0661\n\t\0\u202e\u2067\u2069\u0301\ud800\U000e0031\U0010ffff"]
    for length in [*range(60), 2000]:
        line = rng.choices(points, k=length)
        assert sorted(to_visual(line, right_to_left)) == sorted(typed(line, right_to_left)) == sorted(line)


def test_left_to_right_text_does_not_import_the_library():
    code = "import sys, glyphlearn.direction as d; d.to_logical(d.to_visual('\\xe9 (1)', False), False)"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'bidi' not in sys.modules"], check=True)
