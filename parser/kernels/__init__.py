"""The network's heavy layers for one CPU thread, in Numba. Each has a plain torch twin that tests compare."""
