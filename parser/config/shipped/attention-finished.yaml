# The thesis's finished-tokens attention: a learned query attends over the finished words,
# and their context over the stack and the buffer.
base: bist
state: finished
scoring: concat
positions: sinusoidal
