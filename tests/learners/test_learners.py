"""The contract that every estimator of the papers keeps."""

import doctest
import pickle
import tracemalloc
from importlib import import_module

import numpy as np
import pytest
from drawn import digits
from PIL import Image
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from glyphlearn import learners
from glyphlearn._compute import threads

SMALL = [
    learners.PCNC(512, n_bits=16384, max_iter=5),
    learners.LIRA(2048, max_iter=5),
    learners.LIRA(2000, max_iter=5, own_windows=True),
    learners.PermutationCode(512, n_bits=16384),
    learners.DescriptorCode(),
    learners.RadialGrid(),
    learners.SOM((3, 2), n_steps=600),
    learners.SOM((2, 3), algorithm="batch", topology="hexagonal", n_epochs=5),
    learners.SOMClassifier((6, 5), n_steps=2000),
    learners.LVQ(n_steps=2000),
    learners.LVQ(rule="glvq", n_steps=2000),
    learners.MLVQ(5, n_steps=2000),
    learners.TLVQ(5, n_steps=2000),
    learners.GrowingNeuralGas(4),
    learners.GNGClassifier(10, n_steps=1000, n_styles=2, two_way=True),
    learners.ART1(),
    learners.FuzzyART(0.6),
    learners.FuzzyARTMAP(),
    learners.ARTMatcher(),
    learners.ARTMatcher(0.8, n_components=8),
]
each = pytest.mark.parametrize("estimator", SMALL, ids=lambda estimator: type(estimator).__name__)
ROWS, CLASSES = load_digits(return_X_y=True)


@parametrize_with_checks(SMALL)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def answers(estimator, samples):
    for name in "decision_function", "transform", "predict":
        if hasattr(estimator, name):
            found = getattr(estimator, name)(samples)
            return found.toarray() if hasattr(found, "toarray") else found


@pytest.mark.parametrize("module", sorted({type(estimator).__module__ for estimator in SMALL}))
def test_docstring_examples(module):
    failed, tried = doctest.testmod(import_module(module))
    assert tried
    assert not failed


@each
def test_a_grid_search_over_a_pipeline_on_two_processes(estimator):
    steps = (
        [estimator]
        if is_classifier(estimator) or not hasattr(estimator, "transform")
        else [estimator, RidgeClassifier()]
    )
    pipeline = make_pipeline(FunctionTransformer(), *steps)
    scoring = "accuracy" if is_classifier(pipeline) else "rand_score"
    grid = {"functiontransformer__func": [None, np.sqrt]}
    search = GridSearchCV(pipeline, grid, scoring=scoring, cv=2, n_jobs=2, error_score="raise")
    assert search.fit(ROWS[:300], CLASSES[:300]).best_score_ > 0.35


@each
@pytest.mark.parametrize(
    ("samples", "labels"),
    [
        (ROWS[:1], [3]),
        (np.ones((6, 64)), [0, 1, 2, 0, 1, 2]),
        (np.zeros((4, 64)), [0, 0, 1, 1]),
        (ROWS[[0, 0, 1, 1]], [0, 1, 0, 1]),
    ],
    ids=["one sample", "constant", "blank", "contradictory"],
)
def test_degenerate_data_give_finite_answers(estimator, samples, labels):
    fitted = clone(estimator).fit(samples, labels)
    assert np.isfinite(answers(fitted, ROWS[:5])).all()
    if is_classifier(fitted):
        assert set(fitted.predict(ROWS[:5])) <= set(labels)


@each
def test_answers_survive_pickling_and_any_number_of_threads(estimator, monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 1)
    alone = clone(estimator).fit(ROWS[:300], CLASSES[:300])
    expected = answers(alone, ROWS[300:600])
    monkeypatch.setattr(threads, "cores", lambda: 3)
    together = pickle.loads(pickle.dumps(clone(estimator).fit(ROWS[:300], CLASSES[:300])))
    np.testing.assert_array_equal(answers(together, ROWS[300:600]), expected)


@each
def test_nan_is_explained(estimator):
    spoilt = ROWS[:10].copy()
    spoilt[3, 5] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        clone(estimator).fit(spoilt, CLASSES[:10])
    if hasattr(estimator, "image_shape"):
        with pytest.raises(ValueError, match="NaN"):
            clone(estimator).fit(spoilt.reshape(-1, 8, 8), CLASSES[:10])


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (learners.PCNC(n_bits=1000), "multiple of 64"),
        (learners.PCNC(binding=64), "binding"),
        (learners.LIRA(distortions="twists"), "distortions must be one of"),
        (learners.SOM(5), "shape must be a pair"),
        (learners.SOM((3, 4), topology="hexagonal", toroidal=True), "even number of rows"),
        (learners.SOM((2, 2), init=np.zeros((4, 3))), "init must be"),
        (learners.SOM(sigma=np.nan), "sigma"),
        (learners.LVQ(rule="lvq9"), "rule must be one of"),
        (learners.GrowingNeuralGas(1), "max_nodes"),
        (learners.FuzzyART(bounds=(1, 0)), "rising"),
        (learners.ARTMatcher(vigilance=2), "vigilance"),
    ],
)
def test_bad_parameters_are_named(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(ROWS[:20], CLASSES[:20])


@pytest.mark.parametrize("estimator", [one for one in SMALL if hasattr(one, "image_shape")], ids=repr)
def test_images_may_come_in_any_form(estimator):
    images, labels = digits(3)
    fitted = clone(estimator).fit(images, labels)
    expected = answers(fitted, images)
    np.testing.assert_array_equal(answers(fitted, list(map(Image.fromarray, images))), expected)
    np.testing.assert_array_equal(answers(fitted, images.reshape(30, -1)), expected)
    colour = np.stack([images] * 3, axis=-1)
    assert len(answers(clone(estimator).fit(colour, labels), colour)) == 30


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, float])
def test_zeros_and_ones_of_any_type_are_black_and_white(dtype):
    ink = ROWS[:10] > 8
    expected = learners.RadialGrid().fit_transform(ink * np.uint8(255))
    np.testing.assert_array_equal(learners.RadialGrid().fit_transform(ink.astype(dtype)), expected)


def test_images_of_another_size_are_refused_where_size_matters():
    with pytest.raises(ValueError, match=r"shape \(9, 9\), but fit saw \(8, 8\)"):
        learners.LIRA(512).fit(ROWS[:10], CLASSES[:10]).predict(np.zeros((1, 9, 9)))


@pytest.mark.parametrize("algorithm", ["online", "batch"])
def test_no_array_of_samples_by_units_by_features_is_made(algorithm):
    som = learners.SOM((20, 20), algorithm=algorithm, n_epochs=1).fit(ROWS[:50])
    tracemalloc.start()
    som.fit(ROWS).topographic_error(ROWS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < ROWS.size * 400 * 4 / 10
