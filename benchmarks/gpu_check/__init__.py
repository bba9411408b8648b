"""All that a GPU should be asked, in under ten minutes."""

import gc

gc.set_threshold(50_000, 3, 3)  # as the program does, in each step's process
