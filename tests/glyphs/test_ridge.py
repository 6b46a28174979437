import numpy as np
from packed_codes import random_codes

from glyphlearn.glyphs import codes
from glyphlearn.glyphs.ridge import RIDGE, Ridge, predict


def test_ridge_and_its_left_out_scores_equal_refitting():
    rng = np.random.default_rng(0)
    rows = random_codes(rng, 230)
    near, targets = codes.cosines(rows, rows), np.eye(3, dtype=np.float32)[rng.integers(3, size=230)]
    ridge, kernel = Ridge(near, targets), near.astype(float) ** 2
    weights = np.linalg.solve(kernel + RIDGE * np.eye(230), targets)
    np.testing.assert_allclose(predict(near, ridge.weights), kernel @ weights, atol=1e-4)
    out = np.array([7, 8, 150])
    kept = np.setdiff1d(np.arange(230), out)
    weights = np.linalg.solve(kernel[np.ix_(kept, kept)] + RIDGE * np.eye(227), targets[kept])
    np.testing.assert_allclose(ridge.left_out(out), kernel[np.ix_(out, kept)] @ weights, atol=1e-4)
