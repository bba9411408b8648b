# The thesis's sentence-based attention: the finished words' context attends over the sentence,
# and the sentence's context over the stack and the buffer.
base: bist
state: sentence
scoring: concat
positions: sinusoidal
