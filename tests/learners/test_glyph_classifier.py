import numpy as np
import pytest
from drawn import digits
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from glyphlearn.learners import GlyphClassifier


@parametrize_with_checks([GlyphClassifier()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_flat_rows_in_a_pipeline():
    rows, classes = load_digits(return_X_y=True)
    pipeline = make_pipeline(FunctionTransformer(np.sqrt), GlyphClassifier())
    assert cross_val_score(pipeline, rows[:200], classes[:200], cv=2, n_jobs=2).mean() > 0.85


def test_it_guesses_as_the_model_does_whatever_form_images_take(model):
    images, labels = digits(5)
    new = digits(5, skip=5)[0]
    guesses = [result.guess for result in model.read_many(new)]
    classifier = GlyphClassifier().fit(images, labels)
    assert classifier.predict(new).tolist() == guesses
    assert classifier.predict(list(map(Image.fromarray, new))).tolist() == guesses
    assert classifier.predict(np.zeros((1, 30, 30)))[0] in labels


def test_a_shape_that_does_not_fit_is_explained():
    with pytest.raises(ValueError, match="does not fit rows of 12"):
        GlyphClassifier(image_shape=(5, 5)).fit(np.zeros((2, 12)), [0, 1])
