description: How attention is told a word's place, in the thesis's four attention models.
strategy: grid
base: {base: basic, state: stack-buffer}
parameters:
  state: [universal, stack-buffer, finished, sentence]
  positions: [none, sinusoidal, sinusoidal-norm, sinusoidal-dropout-norm, learned-concat, learned-add]
  position_dim: [64, 128]
