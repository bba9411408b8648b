"""A local Ray's workers import this before anything else."""

import gc

gc.set_threshold(50_000, 3, 3)  # as the program does: the usual 700 make importing torch a quarter slower
