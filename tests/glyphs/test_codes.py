import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from packed_codes import bits, quick, random_codes, seeds

from glyphlearn.glyphs import codes


@quick
@given(seeds, st.integers(1, 70), st.integers(1, 70))
def test_cosines(seed, count, others):
    rng = np.random.default_rng(seed)
    a, b = random_codes(rng, count), random_codes(rng, others)
    x, y = (bits(each) / np.linalg.norm(bits(each), axis=1, keepdims=True) for each in (a, b))
    np.testing.assert_allclose(codes.cosines(a, b), x @ y.T, rtol=1e-5)
    np.testing.assert_allclose(codes.cosines(a, a), x @ x.T, rtol=1e-5)


def test_tally_makes_bars_of_the_root_of_the_count():
    fired = np.zeros((1, 64, 8), np.uint64)
    fired[0, :, 0], fired[0, :16, 1] = (
        1,
        1,
    )  # one descriptor fires everywhere, another at a quarter of the places
    bars = np.unpackbits(codes.tally(fired).view(np.uint8)).reshape(codes.LEVELS, 512).sum(axis=0)
    assert {int(at): int(bars[at]) for at in np.flatnonzero(bars)} == {0: 16, 64: 8}


@quick
@given(seeds)
def test_nearest_sketch_is_the_least_different_in_its_range(seed):
    rng = np.random.default_rng(seed)
    table, asked = random_codes(rng, 90), random_codes(rng, 5)
    starts = rng.integers(0, 40, 5)
    found, _ = codes.nearest_sketches(asked, table.T.copy(), starts, starts + 45)
    apart = (bits(asked)[:, None] != bits(table)).sum(axis=2)
    assert found.tolist() == [
        start + row[start : start + 45].argmin() for start, row in zip(starts, apart, strict=True)
    ]
