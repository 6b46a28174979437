"""What `test` counts."""

from dataclasses import replace

import numpy as np
import pytest
from command import run
from drawn import digits, typeset
from made_results import line_of, result_of

import glyphlearn
from glyphlearn import TextEvaluation
from glyphlearn.cli.tested import testing as printed
from glyphlearn.model import Model
from glyphlearn.results import REFUSED, Char
from glyphlearn.teaching import Material, gather

PAGE = ["the top row of a page", "and then the second", "a third comes next", "with one more below"]


def reading(*texts, status="read"):
    """Words with a ? are refused at 0.3, and the others are read at 0.8."""
    lines = [replace(line_of(text, 40 * n), status=status) for n, text in enumerate(texts)]
    for word in (word for line in lines for word in line.words if "?" in word.guess):
        word.confidence = 0.3
    return replace(result_of(*lines), status=status, guess="\n".join(texts))


def write_alto(folder, texts):
    """The image shows PAGE, and the file gives these texts for its first lines."""
    image = typeset("\n".join(PAGE))
    image.save(folder / "p.png")
    lines = "".join(
        f'<TextLine ID="l{n}" HPOS="0" VPOS="{6 + 48 * n}" WIDTH="{image.width}" HEIGHT="46">'
        f'<String CONTENT="{text}"/></TextLine>'
        for n, text in enumerate(texts)
    )
    xml = f'<alto><Page WIDTH="{image.width}" HEIGHT="{image.height}">{lines}</Page></alto>'
    (folder / "p.xml").write_text(xml, "utf-8")


@pytest.mark.parametrize("options", [{}, {"charset": "01"}, {"expect": "7"}, {"min_confidence": 0.5}])
def test_the_trade_off_agrees_with_the_statuses(model, options):
    evaluation = model.test(*digits(10, skip=5), **options)
    read = [result.guess == label for label, result in evaluation.taught if result.status == "read"]
    assert sum(evaluation.statuses.values()) == 100
    assert evaluation.statuses["read"] == len(read)
    assert evaluation.trade_off()[1:3] == pytest.approx((len(read) / 100, 1 - np.mean(read)))
    assert evaluation.trade_off(0).read <= (100 - evaluation.statuses.get("mismatch", 0)) / 100


def test_whole_readings_words_and_characters_are_counted_apart():
    pairs = [
        ("12.5", reading("125")),
        ("ab cd", reading("ab cd")),
        ("ab cd", reading("ab c?", status="ambiguous")),
        ("xy", reading("xy", status="mismatch")),
        ("lost", glyphlearn.Result("blank")),
    ]
    evaluation = TextEvaluation(pairs, [], 0.8)
    assert evaluation.statuses == {"read": 2, "ambiguous": 1, "mismatch": 1, "blank": 1}
    assert evaluation.tallies == {"whole readings": (5, 2, 1), "words": (6, 4, 1), "characters": (13, 10, 0)}
    assert evaluation.trade_off()[1:3] == (4 / 6, 1 / 4)
    assert evaluation.trade_off(0.2)[1:3] == (5 / 6, 2 / 5)
    assert evaluation.trade_off(0.2, whole=True)[1:3] == (3 / 5, 2 / 3)
    assert evaluation.trade_off(0.9).read == 0
    assert "Whole readings: 2 of 5 read (40.0%), and 1 of those wrong (50.0%)" in printed(evaluation)


def test_a_line_refused_for_another_cause_is_not_read_at_any_threshold():
    evaluation = TextEvaluation([("ab", reading("ab", status="unknown"))], [], 0.8)
    assert evaluation.trade_off(0, whole=True).read == 0


def test_a_mark_for_a_missing_character_refuses_its_word_and_is_no_character():
    result = reading("125", status="ambiguous")
    (word,) = result.lines[0].words
    word.chars.insert(2, Char(REFUSED, "", 0.4, word.box))
    word.text, word.confidence = f"12{REFUSED}5", 0.4
    tallies = TextEvaluation([("12.5", result)], [], 0.8).tallies
    assert (tallies["words"], tallies["characters"]) == ((1, 0, 0), (3, 3, 0))


@pytest.mark.parametrize(
    ("found", "edits"),
    [(["cccc", "aaaa", "bbbb"], 0), (["bbbx", "aaaa"], 5), (["aaaa", "zz", "bbbb", "cccc"], 2), ([], 12)],
)
def test_matched_lines_may_come_in_any_order_and_unmatched_ones_count_in_full(found, edits):
    evaluation = TextEvaluation([("aaaa\nbbbb\ncccc", reading(*found))], [], 0.8, match_lines=True)
    assert evaluation.error == edits / 12
    assert evaluation.tallies["whole readings"].wrong == (edits > 0)


def test_xml_is_scored_by_its_lines_or_as_a_whole_page(tmp_path):
    write_alto(tmp_path, PAGE[:3])
    starter = glyphlearn.load("starter")
    given, whole = starter.test(tmp_path, layout="line"), starter.test(tmp_path)
    assert (len(given.taught), given.error) == (3, 0)
    assert "finding them was not tested" in " ".join(printed(given))
    assert (len(whole.taught), whole.error) == (1, len(PAGE[3]) / len("".join(PAGE[:3])))
    assert "was not tested" not in " ".join(printed(whole))


def test_the_starter_has_a_report_and_a_description(tmp_path):
    write_alto(tmp_path, ["the top row of a book", *PAGE[1:]])
    run("test", "starter", tmp_path, "--layout", "page", "--report", tmp_path / "r.html")
    html = (tmp_path / "r.html").read_text("utf-8")
    assert "Lines read wrongly (1)" in html
    assert "<del>book</del>" in html
    assert "holds no examples" in run("info", "starter").stdout


def test_taught_glyphs_are_noticed(model):
    evaluation = model.test(*digits(2, skip=4))
    assert evaluation.seen == 10
    assert "10 of the tested images were taught" in " ".join(printed(evaluation))
    assert "taught to" not in " ".join(printed(model.test(*digits(1, skip=5))))


def test_taught_lines_are_noticed_by_their_pixels_and_not_their_text():
    starter, images = glyphlearn.load("starter"), [typeset(text) for text in PAGE]
    _, examples = gather(Material(images[:3], PAGE[:3], "line"), starter._options)
    model = Model(examples, starter._options, starter._recogniser)
    assert model.test([*images[1:], typeset(PAGE[0], 24)], [*PAGE[1:], PAGE[0]]).seen == 2
