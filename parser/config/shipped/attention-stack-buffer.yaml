# The thesis's stack-buffer queries: the buffer's first word attends over the stack,
# and the stack's top word over the buffer.
base: bist
state: stack-buffer
scoring: concat
positions: sinusoidal
