"""How the work runs: compiled kernels, 512-bit vectors and threads."""
