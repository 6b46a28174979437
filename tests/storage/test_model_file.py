import contextlib
import io
import json
import zipfile

import numpy as np
import pytest
from drawn import digits
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin

import glyphlearn
from glyphlearn import ModelError
from glyphlearn.storage.model_file import ModelFile

NEW = digits(3, skip=5)[0]


def rewritten(source, target, manifest=None, arrays=None):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        new.writestr(
            "glyphlearn.json", json.dumps(json.loads(old.read("glyphlearn.json")) | (manifest or {}))
        )
        for name in old.namelist()[1:]:
            array = (arrays or {}).get(name.removesuffix(".npy"), ...)
            if array is ...:
                new.writestr(name, old.read(name))
            elif array is not None:
                np.save(content := io.BytesIO(), array)
                new.writestr(name, content.getvalue())
    return target


def test_it_loads_to_identical_answers(model, saved):
    loaded = glyphlearn.load(saved)
    assert list(loaded.read_many(NEW)) == list(model.read_many(NEW))
    assert (loaded.summary, loaded.examples) == (model.summary, model.examples)


def test_it_holds_the_examples_as_documented(saved):
    with np.load(saved) as file:
        assert json.loads(file["glyphlearn.json"])["labels"] == digits(5)[1]
        assert np.array_equal(
            file["examples/pixels"].reshape(50, *file["examples/shapes"][0, :2]), digits(5)[0]
        )


def test_stale_fitted_arrays_are_retaught_from_the_examples(model, saved, tmp_path, caplog):
    with np.load(saved) as file:
        gone = {name: None for name in file if name.startswith("fitted/")}
    old = rewritten(saved, tmp_path / "old.glyph", {"fitted by": [0, 0]}, gone)
    assert list(glyphlearn.load(old).read_many(NEW)) == list(model.read_many(NEW))
    assert "retaught" in caplog.text


@pytest.mark.parametrize("used", [False, True])
def test_a_stale_model_is_retaught_with_pp_ocr_only_if_it_had_it(
    model, saved, ppocr_folder, tmp_path, monkeypatch, used
):
    settings = []
    monkeypatch.setattr(
        glyphlearn.model,
        "_fit",
        lambda _, options, __: settings.append(options.pretrained) or model._recogniser,
    )
    old = rewritten(
        saved, tmp_path / "old.glyph", {"fitted by": [0, 0]} | ({"pretrained": True} if used else {})
    )
    glyphlearn.load(old, pretrained=ppocr_folder).read(NEW[0])
    assert settings == [str(ppocr_folder) if used else "off"]


def test_a_stale_model_is_not_stripped_of_pp_ocr_where_that_is_off(saved, tmp_path):
    old = rewritten(saved, tmp_path / "old.glyph", {"fitted by": [0, 0], "pretrained": True})
    with pytest.raises(glyphlearn.GlyphlearnError, match="needed but turned off"):
        glyphlearn.load(old).read(NEW[0])
    glyphlearn.load(old).update(forget=list("23456789")).save(old)
    assert not ModelFile(old).used_pretrained


def test_the_file_says_whether_pp_ocr_is_used(model, saved, tmp_path, monkeypatch):
    assert not ModelFile(saved).used_pretrained
    monkeypatch.setattr(type(model._recogniser), "uses_pretrained", True)
    model.save(tmp_path / "m.glyph")
    assert ModelFile(tmp_path / "m.glyph").used_pretrained


def test_it_holds_no_absolute_path_or_metadata(tmp_path):
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Author", "a-private-note")
    Image.fromarray(NEW[0]).save(tmp_path / "a.png", pnginfo=notes)
    glyphlearn.teach([tmp_path / "a.png"], ["x"]).save(tmp_path / "m.glyph")
    with zipfile.ZipFile(tmp_path / "m.glyph") as file:
        content = b"".join(map(file.read, file.namelist()))
    assert b"a-private-note" not in content
    assert tmp_path.name.encode() not in content


def test_unusable_files_are_named_and_explained(saved, tmp_path):
    (tmp_path / "cut").write_bytes(saved.read_bytes()[:5000])
    np.savez(tmp_path / "foreign", a=1)
    rewritten(saved, tmp_path / "newer", {"format": 99})
    rewritten(saved, tmp_path / "newer kind", {"layout": "score"})
    rewritten(saved, tmp_path / "odd", {"labels": [1, 2]})
    rewritten(saved, tmp_path / "pickled", arrays={"fitted/calibration/slope": np.array([{}])})
    causes = {"cut": "cut short", "foreign.npz": "not a glyphlearn", "newer": "newer glyphlearn"}
    causes["newer kind"] = "layout 'score', from a newer glyphlearn"
    for name, cause in (causes | {"odd": "damaged", "pickled": "damaged", "absent": "no such file"}).items():
        with pytest.raises(ModelError, match=f"{name}: .*{cause}"):
            glyphlearn.load(tmp_path / name)


@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.data())
def test_no_array_can_do_worse_than_a_model_error(saved, data):
    with np.load(saved) as file:
        name = data.draw(st.sampled_from(sorted(set(file) - {"glyphlearn.json"})))
        array = file[name]
    extremes = (
        [-1, 10**9, 0] if array.dtype.kind == "i" else [np.nan, 1e30, 0] if array.dtype.kind == "f" else [0]
    )
    changes = [
        None,
        array.astype(np.float16, casting="unsafe") if array.dtype.kind == "b" else array != 0,
        array[None],
    ]
    changes += [np.full_like(array, value) for value in extremes] + (
        [array[1:], array[..., :1]] if array.ndim else []
    )
    changed = changes[data.draw(st.integers(0, len(changes) - 1))]
    try:
        loaded = glyphlearn.load(rewritten(saved, saved.with_name("changed"), arrays={name: changed}))
        loaded.save(saved.with_name("copy"), force=True)
    except ModelError:
        return
    assert 0 <= loaded.read(NEW[0]).confidence <= 1
    assert loaded.summary.counts["0"] == 5


def loads_or_is_refused(path):
    with contextlib.suppress(ModelError):
        loaded = glyphlearn.load(path)
        loaded.save(path.with_name("copy"), force=True)
        return loaded.read(NEW[0])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(-4000, 600), st.binary(min_size=1, max_size=4))
def test_damage_to_the_container_is_refused_or_changes_nothing(model, saved, place, damage):
    """The manifest is at the start, and the index at the end."""
    content = bytearray(saved.read_bytes())
    content[place : place + len(damage) or None] = damage
    (path := saved.with_name("damaged")).write_bytes(content)
    assert loads_or_is_refused(path) in (None, model.read(NEW[0]))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.sampled_from(["format", "layout", "options", "names", "labels"]),
    st.recursive(
        st.none() | st.integers() | st.floats() | st.sampled_from(["", "line", "auto", "pcnc", "\ud800"]),
        lambda inner: st.lists(inner) | st.fixed_dictionaries({"method": inner, "seed": inner}),
        max_leaves=4,
    ),
)
def test_any_manifest_is_refused_or_gives_the_same_answer(model, saved, key, value):
    path = rewritten(saved, saved.with_name("odd"), {key: value})
    assert loads_or_is_refused(path) in (None, model.read(NEW[0]))


def test_a_file_that_is_not_a_model_is_never_replaced(model, tmp_path):
    (tmp_path / "notes.txt").write_text("precious")
    for name in "notes.txt", ".":
        with pytest.raises(ModelError):
            model.save(tmp_path / name, force=True)
    assert (tmp_path / "notes.txt").read_text() == "precious"


def test_examples_are_dropped_only_when_asked(tmp_path):
    path = tmp_path / "m.glyph"
    glyphlearn.teach(*digits(1, only="012")).save(path)
    glyphlearn.teach(*digits(2, only="012")).save(path)
    fewer = glyphlearn.teach(*digits(2, only="01"))
    with pytest.raises(ModelError, match="2 of its examples would be lost"):
        fewer.save(path)
    glyphlearn.load(path).update(forget=["0", "1/#2"]).save(path)
    assert list(glyphlearn.load(path).examples) == ["1/#3", "2/#4", "2/#5"]
    fewer.save(path, force=True)
    assert glyphlearn.load(path).labels == ["0", "1"]


@pytest.mark.parametrize(
    "change", [{"forget": "2"}, {"forget": "1/#1"}, {"source": digits(1, only="0")[0], "labels": ["O"]}]
)
def test_a_second_update_cannot_undo_the_first(tmp_path, change):
    glyphlearn.teach(*digits(1, only="012")).save(path := tmp_path / "m.glyph")
    first, second = glyphlearn.load(path), glyphlearn.load(path)
    first.update(**change).save(path)
    with pytest.raises(ModelError, match="changed since it was loaded"):
        second.update(*digits(1, only="3")).save(path)
    assert glyphlearn.load(path).examples == first.examples
    first.update(*digits(1, only="0123")).save(path)
    assert glyphlearn.load(path).labels == list("0123")


def test_what_was_forgotten_before_a_save_is_not_forgotten_again(tmp_path):
    first = glyphlearn.teach(*digits(1, only="012"))
    first.update(forget="2").save(path := tmp_path / "m.glyph")
    glyphlearn.load(path).update(*digits(1, only="2")).save(path)
    with pytest.raises(ModelError, match="would be lost"):
        first.save(path)


def test_a_save_does_not_replace_one_that_overtook_it(model, tmp_path, monkeypatch):
    def overtake(_):
        monkeypatch.undo()
        model.save(path)

    path, other = tmp_path / "m.glyph", glyphlearn.teach(*digits(1, only="01"))
    monkeypatch.setattr("os.fsync", overtake)
    with pytest.raises(ModelError, match="at the same time"):
        other.save(path)
    assert glyphlearn.load(path).examples == model.examples


@pytest.mark.parametrize("forget", [7, [7], np.array([7])])
def test_labels_to_forget_become_text_as_taught_ones_do(forget):
    assert glyphlearn.teach(digits(1, only="017")[0], [0, 1, 7]).update(forget=forget).labels == ["0", "1"]


def test_updating_a_stale_model_teaches_once(saved, tmp_path, caplog, monkeypatch):
    old, fits, fit = (
        rewritten(saved, tmp_path / "old.glyph", {"fitted by": [0, 0]}),
        [],
        glyphlearn.model._fit,
    )
    monkeypatch.setattr(glyphlearn.model, "_fit", lambda *given: fits.append(given) or fit(*given))
    glyphlearn.load(old).update(forget="9").save(old)
    assert len(fits) == 1
    assert "retaught" not in caplog.text


def test_a_new_image_under_an_old_name_replaces_nothing():
    model = glyphlearn.teach(*digits(1, only="01")).update(*digits(1, skip=1, only="0"))
    assert list(model.examples) == ["0/#0", "1/#1", "0/#0 (2)"]


def test_a_failed_update_changes_nothing():
    model = glyphlearn.teach(*digits(1, only="01"))
    for forget, message in ("typo", "no label or example named 'typo'"), (["0", "1"], "nothing to teach"):
        with pytest.raises(glyphlearn.SourceError, match=message):
            model.update(forget=forget)
    assert model.labels == list(model.examples.values()) == ["0", "1"]


def test_an_interrupted_save_leaves_the_old_model(model, saved, monkeypatch):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    before = saved.read_bytes(), set(saved.parent.iterdir())
    monkeypatch.setattr(np.lib.format, "write_array", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.save(saved)
    assert (saved.read_bytes(), set(saved.parent.iterdir())) == before
