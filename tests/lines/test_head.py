"""Teaching and reading with the real PP-OCRv6, and doing without it."""

import pickle
import socket

import pytest
from command import results, run
from drawn import sentences, typeset
from PIL import Image, ImageFilter

import glyphlearn
from glyphlearn.lines import fitting, head_training, training
from glyphlearn.pretrained.recogniser import Backbone

TAUGHT, NEW = sentences(12, seed=0), sentences(6, seed=1)


def worn(text):
    return typeset(text, 15, 5).filter(ImageFilter.GaussianBlur(0.95))


def taught(folder, votes):
    """Briefly, with only these `votes` to choose from."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "MOST_STEPS", 20)
        patch.setattr(head_training, "BUDGET", 0)
        patch.setattr(head_training, "BASE_STEPS", 30)
        patch.setattr(fitting, "VOTES", votes)
        return glyphlearn.teach(list(map(typeset, TAUGHT)), TAUGHT, layout="line", pretrained=folder)


@pytest.fixture(scope="module")
def voting(ppocr_folder, tmp_path_factory):
    taught(ppocr_folder, {0.5: 0}).save(path := tmp_path_factory.mktemp("voting") / "book.glyph")
    return path


@pytest.fixture(scope="module")
def book(voting, ppocr_folder):
    return glyphlearn.load(voting, pretrained=ppocr_folder)


def test_the_vote_reads_worn_print_better_than_the_built_in_network_alone(book):
    alone = taught("off", {0.0: 0})
    assert book.summary.looks_at == "prose, by a vote of the built-in network and PP-OCRv6"
    with_it, without = (model.test(list(map(worn, NEW)), NEW).error for model in (book, alone))
    assert with_it < without


def test_the_slow_network_is_asked_only_about_doubts(book, monkeypatch):
    asked, real = [], Backbone.__call__
    monkeypatch.setattr(Backbone, "__call__", lambda *given: asked.append(given[1].shape[1]) or real(*given))
    line = typeset(" ".join(TAUGHT[:3]))
    assert book.read(line).guess == " ".join(TAUGHT[:3])
    assert sum(asked) < line.width / 2
    book.read(Image.blend(typeset("old 123"), typeset("old 128"), 0.5))
    assert asked


def test_a_network_that_held_out_lines_do_not_want_is_not_needed(ppocr_folder, tmp_path):
    taught(ppocr_folder, {0.0: 0, 1.0: 9}).save(tmp_path / "book.glyph")
    model = glyphlearn.load(tmp_path / "book.glyph", pretrained="off")
    assert model.read(typeset(TAUGHT[0])).guess == TAUGHT[0]


def test_constraints_boxes_and_processes_work_as_without_it(book):
    result = book.read(worn("green hills"), lexicon=["green", "hills", "mills"])
    assert result.guess == "green hills"
    first, second = (word.box for word in result.lines[0].words)
    assert first[0] < first[2] <= second[0] < second[2]
    assert book.read(typeset("374"), pattern=r"\d{4}").status == "mismatch"
    images = list(map(worn, NEW)) * 8
    expected = list(book.read_many(images[:6], jobs=1)) * 8
    assert list(book.read_many(images, jobs=2, scheduler="processes")) == expected
    assert pickle.loads(pickle.dumps(book)).read(images[0]) == expected[0]


def test_a_model_that_needs_it_and_lacks_it_says_so(voting, ppocr_folder, tmp_path):
    typeset(NEW[0]).save(line := tmp_path / "a.png")
    assert results(voting, line, "--pretrained", ppocr_folder)[0]["guess"] == NEW[0]
    assert "turned off" in run("read", voting, line, status=1).stderr
    assert "inference.onnx" in run("read", voting, line, "--pretrained", tmp_path, status=1).stderr
    assert "PP-OCRv6" in run("info", voting).stdout


def test_other_weights_are_an_error(voting, ppocr_folder, monkeypatch):
    monkeypatch.setattr(Backbone, "fingerprint", "another")
    with pytest.raises(glyphlearn.ModelError, match="other weights"):
        glyphlearn.load(voting, pretrained=ppocr_folder).read(typeset("dog"))


def test_teaching_goes_on_in_one_line_when_the_hub_cannot_be_reached(tmp_path, monkeypatch):
    typeset("the old dog").save(tmp_path / "a.png")
    (tmp_path / "a.gt.txt").write_text("the old dog")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
        monkeypatch.delenv("GLYPHLEARN_PRETRAINED")
        done = run("teach", tmp_path, "-o", tmp_path / "m.glyph")
    (said,) = (line for line in done.stderr.splitlines() if "Teaching without PP-OCRv6" in line)
    assert "GLYPHLEARN_PRETRAINED" in said
    assert "built-in network" in done.stdout


def test_a_large_script_is_read_beyond_the_taught_characters(ppocr_folder):
    characters = Backbone(ppocr_folder).characters
    extras = head_training.rest_of_scripts([" ", "a", "山"], characters)
    assert {"水", "。"} <= set(extras)
    assert not {"山", "b", "あ"} & set(extras)
    assert head_training.rest_of_scripts([" ", "a", "1"], characters) == []
