"""The transition system and its oracle, as Numba kernels over a batch of states."""
