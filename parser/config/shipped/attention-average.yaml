# The thesis's lower baseline: the unweighted mean of the stack, and of the buffer.
base: bist
state: average
positions: sinusoidal
