description: Every state encoder with every scoring function and projection width.
base: basic
strategy: grid
parameters:
  state: [window, average, universal, stack-buffer, finished, sentence, window-attention]
  scoring: [dot, scaled-dot, general, concat, biaffine, learned]  # learned only with universal
  projection_dim: [0, 125, 250, 500]
