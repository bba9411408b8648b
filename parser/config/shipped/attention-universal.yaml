# The thesis's universal attention: learned queries attend over the stack and the buffer.
base: bist
state: universal
scoring: dot
positions: sinusoidal
