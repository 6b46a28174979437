import numpy as np

from glyphlearn.glyphs.calibration import FLATTENING, Calibration, rank
from glyphlearn.glyphs.classifier import Evidence, Validation


def evidence(guesses, lead):
    return Evidence(0.3 + lead * np.eye(4)[guesses], np.full(len(guesses), 0.6), np.zeros(len(guesses), int))


def test_classes_that_were_confused_twice_need_a_wider_lead():
    classes = np.repeat(np.arange(4), 5)
    guesses = classes.copy()
    guesses[[0, 5, 10]] = 1, 0, 3  # 0 and 1 are confused twice, and 2 and 3 once
    validation = Validation(np.arange(20), evidence(guesses, 0.3), evidence(classes, -0.2), np.ones(20, bool))
    calibration = Calibration.fit(validation, classes, np.full(4, 5), None)
    assert np.allclose(calibration.temperatures, 1 + FLATTENING * np.array([2, 2, 0, 0]) / (5 + 5 + 2))
    twin, plain = calibration.probabilities(rank(evidence([0, 2], 0.3), None)).ranked[:, 0]
    assert 0.5 < twin < plain
