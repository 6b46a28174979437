"""Random binary codes, for testing kernels against plain references."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

quick = settings(max_examples=20, deadline=None, derandomize=True)
seeds = st.integers(0, 2**32)


def bits(words):
    return np.unpackbits(words.view(np.uint8), axis=-1, bitorder="little")


def random_codes(rng, count, words=16):
    return rng.integers(0, 2**64, (count, words), np.uint64)
