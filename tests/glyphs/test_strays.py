import pytest
from drawn import digits

import glyphlearn


@pytest.mark.parametrize("only", ["038", "0123456789"])
def test_many_examples_with_one_wrong_label_are_named_and_the_right_ones_are_not(only, tmp_path):
    (images, labels), (threes, _) = digits(6, only=only), digits(10, skip=6, only="3")
    glyphlearn.teach([*images, *threes], labels + ["8"] * 10).save(tmp_path / "m.glyph")
    suspects = glyphlearn.load(tmp_path / "m.glyph").summary.suspects
    wrong = {(f"8/#{len(images) + number}", "8", "3") for number in range(10)}
    assert len(wrong & set(suspects)) >= 8
    assert not [suspect for suspect in suspects if suspect.label == "3"]


def test_a_label_may_have_two_shapes():
    images, labels = digits(6, only="01467")
    assert glyphlearn.teach(images, [label.replace("7", "0") for label in labels]).summary.suspects == []
