import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from packed_codes import bits, quick, random_codes, seeds

from glyphlearn.glyphs import perceptron


@quick
@given(seeds, st.integers(2, 5))
def test_perceptron(seed, count):
    rng = np.random.default_rng(seed)
    rows, classes = random_codes(rng, 30), rng.integers(count, size=30)
    plain = rng.integers(-20, 20, (count, 1024))
    weights = perceptron.as_weights(plain)
    perceptron.learn(rows, classes, weights, 500.0, 4)
    for row, own in zip(bits(rows).astype(int), classes, strict=True):
        scores = plain @ row
        rival = max((label % count for label in range(own + 1, own + count)), key=scores.__getitem__)
        if (lead := (scores[own] - scores[rival]) / 500) < 1:
            plain[[own, rival]] += np.outer([1, -1], row) * max(1, int(4 * min(1 - lead, 1) + 0.5))
    assert np.array_equal(weights, plain)
    assert np.array_equal(perceptron.sums(rows, weights), bits(rows) @ plain.T)


def test_perceptron_sums_do_not_overflow():
    weights = perceptron.as_weights(np.full((2, 36864), 10**6))
    assert perceptron.sums(np.full((1, 576), 2**64 - 1, np.uint64), weights)[0, 0] == 36864 * perceptron.LIMIT
