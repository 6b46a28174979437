"""Each paper's method behind `--method`, and the plots."""

import subprocess
import sys

import numpy as np
import pytest
from command import results, run
from drawn import digit_folders, digits, grating, sample
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

import glyphlearn
from glyphlearn import learners, plots
from glyphlearn.errors import ModelError
from glyphlearn.registry import METHODS
from glyphlearn.storage.container import Archive
from glyphlearn.stored import Stored

PAPERS = [name for name in METHODS if name != "auto"]


@pytest.fixture(scope="module", params=PAPERS)
def taught(request, tmp_path_factory):
    """A model of three digits from the command, and a folder of new ones."""
    folder = tmp_path_factory.mktemp(request.param)
    examples = digit_folders(folder / "examples", 6, only="047")
    run("teach", examples, "-o", folder / "model.glyph", "--method", request.param)
    return request.param, folder / "model.glyph", digit_folders(folder / "new", 10, skip=6, only="047")


def test_the_commands_work(taught):
    method, model, new = taught
    read = results(model, new)
    assert (
        np.mean(
            [result["guess"] == digit for result, digit in zip(read, np.repeat(list("047"), 10), strict=True)]
        )
        >= 0.85
    )
    assert sum(result["status"] == "read" for result in read) >= 12
    assert all(result["nearest"].split("/")[-2] == result["guess"] for result in read)
    assert "Tested 30 images" in run("test", model, new).stdout
    assert method in run("info", model).stdout


def test_a_loaded_model_answers_as_the_taught_one_and_has_every_status(taught):
    method, path, new = taught
    model, loaded = glyphlearn.teach(new.parent / "examples", method=method), glyphlearn.load(path)
    assert list(loaded.read_many(new)) == list(model.read_many(new))
    assert loaded.read(np.full((30, 30), 255, np.uint8)).status == "blank"
    strangers = [result.status for result in loaded.read_many(digits(10, only="235")[0])]
    assert strangers.count("read") < 15


def test_no_stored_array_can_mislead_a_kernel(taught):
    method, path, _ = taught
    archive, prefix, classes = Archive(path), "fitted/recogniser/", np.arange(3).repeat(6)
    arrays = {name: archive[name] for name in archive if name.startswith(prefix)}
    METHODS[method].from_arrays(Stored(arrays, prefix), classes)
    for name, array in arrays.items():
        spoilt = [array[None], array.astype(np.complex64)]
        if array.dtype.kind == "f":
            spoilt.append(np.full_like(array, np.nan))
        elif array.dtype in (np.int32, np.int64):
            spoilt += [np.full_like(array, -1), np.full_like(array, 10**9)]
        for bad in spoilt:
            with pytest.raises(ModelError, match="damaged"):
                METHODS[method].from_arrays(Stored(arrays | {name: bad}, prefix), classes)


@pytest.mark.parametrize("method", PAPERS)
def test_one_example_or_one_label_is_enough(method):
    for images, labels in digits(1, only="04"), digits(2, only="4"), digits(1, only="4"):
        model = glyphlearn.teach(images, labels, method=method)
        assert [result.text for result in model.read_many(images)] == labels


@pytest.mark.parametrize("method", PAPERS)
def test_pictures_without_a_plain_ground_are_taken_whole(method):
    makers = {"upright": lambda rng: grating(rng, 0, 0.5), "level": lambda rng: grating(rng, np.pi / 2, 0.5)}
    model = glyphlearn.teach(*sample(makers, 2, seed=0), method=method)
    assert model.summary.looks_at.startswith("the whole picture")


@pytest.mark.parametrize("method", ["gng", "art", "lvq"])
def test_labels_that_a_method_cannot_learn_are_not_read(method):
    images, labels = digits(4)
    model = glyphlearn.teach(images, np.random.default_rng(0).permutation(labels), method=method)
    assert sum(result.status == "read" for result in model.read_many(digits(10, skip=4)[0])) <= 5


@pytest.mark.parametrize(
    ("method", "estimator"),
    [("pcnc", learners.PCNC()), ("lira", learners.LIRA()), ("art", learners.ARTMatcher(median_filter=False))],
)
def test_a_method_and_its_estimator_have_the_same_defaults(method, estimator):
    patches = np.pad(255 - digits(6, only="047")[0], [(0, 0), (2, 2), (2, 2)])
    taught, classes, kind = patches[::2], np.arange(3).repeat(3), METHODS[method]
    affinities = kind.affinities(
        kind.learn(taught, classes, np.random.default_rng(0), lambda _: None), patches
    )
    estimator.fit(taught, classes)
    np.testing.assert_array_equal(affinities.argmax(axis=1), estimator.predict(patches))
    if hasattr(estimator, "decision_function"):
        np.testing.assert_array_equal(affinities, estimator.decision_function(patches))


def test_art_puts_a_repeated_example_in_the_same_category():
    images, labels = digits(1, only="047")
    model = glyphlearn.teach(
        [*images, *np.pad(images, [(0, 0), (2, 2), (2, 2)], "edge")], labels * 2, method="art"
    )
    assert model.summary.looks_at.endswith("6 templates in 3 categories")


def test_reading_imports_only_what_its_method_needs(saved, tmp_path):
    glyphlearn.teach(*digits(2, only="01"), method="lvq").save(tmp_path / "lvq.glyph")
    script = (
        "import glyphlearn, numpy, sys; glyphlearn.load(sys.argv[1]).read(numpy.eye(9)); print(*sys.modules)"
    )
    default, paper = (
        subprocess.check_output([sys.executable, "-c", script, path], text=True).split()
        for path in (saved, tmp_path / "lvq.glyph")
    )
    assert "glyphlearn.papers" not in default
    assert "glyphlearn.papers" in paper
    assert "sklearn" not in default + paper


@pytest.mark.parametrize("topology", ["rectangular", "hexagonal"])
def test_plots_of_a_map_show_its_values(topology):
    rows, classes = load_digits(return_X_y=True)
    classifier = learners.SOMClassifier((3, 5), topology=topology).fit(rows, classes)
    som, axes = classifier.som_, Figure().subplots(5)
    assert [text.get_text() for text in plots.label_map(classifier, axes[0]).texts] == list(
        map(str, classifier.unit_labels_.flat)
    )
    for shown, values in [
        (plots.u_matrix(som, axes[1]), som.u_matrix()),
        (plots.hits(classifier, rows, axes[2]), som.hits(rows)),
        (plots.component_plane(som, 20, axes[3]), som.cluster_centers_[:, 20]),
    ]:
        np.testing.assert_array_equal(shown.collections[0].get_array(), values.ravel())
    np.testing.assert_array_equal(
        plots.prototypes(som, ax=axes[4]).images[7].get_array().ravel(), som.cluster_centers_[7]
    )


def test_plots_of_a_glyph_show_what_is_seen():
    images, labels = digits(2, only="047")
    image, axes = images[0], Figure().subplots(5)
    gas = learners.GNGClassifier(10).fit(images, labels)
    np.testing.assert_array_equal(
        plots.gas(gas, "4", image, axes[0]).collections[-1].get_offsets(), gas.networks_[1].nodes
    )
    with pytest.raises(ValueError, match="not one of"):
        plots.gas(gas, "9")
    grid = plots.radial_grid(learners.RadialGrid(8, 3).fit(images), image, axes[1])
    assert (len(grid.lines), len(grid.patches)) == (8, 3)
    code = learners.PermutationCode(points="brightness").fit(images)
    assert (
        len(plots.points_of_interest(code, image, axes[2]).collections[0].get_offsets())
        == (image > 127).sum()
    )
    assert [len(marks.get_offsets()) for marks in plots.descriptors(code, 2, axes[3]).collections] == [
        3,
        6,
        3,
        6,
    ]
    bars = plots.matching_ratios(learners.ARTMatcher().fit(images, labels), image, axes[4]).patches
    assert [bar.get_height() == 100 for bar in bars] == [True, False, False]
