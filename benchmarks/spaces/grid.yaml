description: 108 small models, whose curves `benchmarks.replay` searches again and again.
base: {format: 1, epochs: 12, patience: null, word_dim: 64, affix_dim: 32, mlp_layers: [64], lstm_dim: 64, embedding_dropout: 0.3, lr: 0.003, precision: bfloat16}
strategy: grid
parameters:
  lr: [0.001, 0.003, 0.01, 0.03]
  lstm_layers: {low: 1, high: 3}
  lstm_dim: {low: 32, high: 96, step: 32}
  embedding_dropout: {low: 0.1, high: 0.5, step: 0.2}
