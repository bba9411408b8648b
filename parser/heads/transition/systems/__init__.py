"""The transition systems and their oracles, as Numba kernels over a batch of states."""
