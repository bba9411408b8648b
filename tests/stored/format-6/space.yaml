base: basic
set: {schedule: inverse-sqrt, averaging: 2, epochs: 9, word_dim: 4, affix_dim: 2, shape_dim: 2, lstm_dim: 4, lstm_layers: 1, mlp_layers: [6], warmup_batches: 2, batch_words: 100}
strategy: random
parameters: {lr: {low: 1e-3, high: 3e-2, log: true}}
