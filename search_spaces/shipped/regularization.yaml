description: Dropouts, dimensionality reduction, clipping, decay, activations, learning rate and batch size.
base: basic
set: {schedule: inverse-sqrt, averaging: 10}  # so that poor trials can be paused
trials: 60
parameters:
  reduction_dim: [0, 64, 128, 256]
  token_dropout: [0, 0.01, 0.03, 0.05, 0.1]
  unknown_alpha: [0, 0.1, 0.25, 0.4, 1]
  embedding_dropout: [0, 0.25, 0.5]
  lstm_dropout: [0.25, 0.33, 0.5, 0.66, 0.75]
  mlp_dropout: [0.1, 0.25, 0.5]
  clipping: [norm, value, none]
  clip_at: [1, 3, 5, 10]
  weight_decay: [0, 0.01, 0.05, 0.1]
  mlp_activation: [relu, sigmoid, tanh, hard-tanh, leaky-relu, prelu, elu, gelu]
  lr: [0.0003, 0.001, 0.004, 0.01, 0.03, 0.1]
  batch_sentences: [null, 1, 2, 4, 8]
