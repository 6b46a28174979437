"""Model files that released versions wrote, from drawn images. They are never written again."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from drawn import sample, sentences, shape, typeset
from panels import dial

import glyphlearn

FILES = sorted(Path(__file__).parents[1].glob("released/*/*.glyph"))


def stored_examples(path):
    with np.load(path) as file:
        return {
            name: file[name].tolist() for name in file.files if name.startswith(("examples/", "regions/"))
        }


def gauge(value):
    """A fixed camera's frame: a dial beside print."""
    text = typeset("ACME flow meter\ntype 4471-B\nQn 2.5 PN16 #K\nmade in 1987", 16, 70)
    frame = np.array(text.convert("RGB"))[60:-60, 60:]
    frame[30:90, -65:-5] = dial(36 * value, (60, 60))
    return frame


def new_images(layout):
    if layout == "regions":
        return [gauge(value) for value in (1, 7)], ["1", "7"]
    if layout == "line":
        texts = sentences(3, 0)
        return [typeset(text, 22) for text in texts], texts
    makers = {name: partial(shape, name=name, side=40, radius=12, stray=2) for name in ("disc", "ell", "tee")}
    return sample(makers, 1, 9)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_model_opens_whole_reads_and_updates(path, tmp_path):
    contents = json.loads(path.with_name("contents.json").read_text("utf-8"))[path.stem]
    model = glyphlearn.load(path)
    assert {key: getattr(model, key) for key in contents} == contents

    model.save(tmp_path / "copy.glyph")
    assert stored_examples(tmp_path / "copy.glyph") == stored_examples(path)

    images, labels = new_images(model.layout)
    assert [model.read(image).guess for image in images] == labels

    given = [{"litre": label} for label in labels] if model.layout == "regions" else labels
    model.update(images, given).save(tmp_path / "copy.glyph")
    updated = glyphlearn.load(tmp_path / "copy.glyph").examples
    assert list(updated.values()) == [*contents["examples"].values(), *labels]
