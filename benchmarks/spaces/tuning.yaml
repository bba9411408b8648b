description: The search behind the shipped `default`.
base:
  format: 1
  characters: convolution
  lstm_dim: 128
  mlp_layers: [192]
  mlp_dropout: 0.33
  upos_loss: 0.5
  token_dropout: 0.15
  affix_dropout: 0.25
  embedding_dropout: 0.4
  encoder_dropout: 0.33
  weight_decay: 0.05
  averaging: 2
  clip_at: 1
  lr: 0.007
  batch_words: 400
  precision: bfloat16
random_trials: 5
pruning: {grace: 0.4, spare: 0, keep: 0.5, after_trials: 2}
parameters:
  characters: [none, convolution, lstm]
  lstm_layers: [2, 3]
  variational_dropout: [false, true]
  lstm_dropout: {low: 0.1, high: 0.4}
  upos_loss: {low: 0.2, high: 2, log: true}
  token_dropout: {low: 0.05, high: 0.35}
  affix_dropout: {low: 0.1, high: 0.45}
  embedding_dropout: {low: 0.15, high: 0.5}
  encoder_dropout: {low: 0.15, high: 0.45}
  weight_decay: {low: 0.02, high: 0.3, log: true}
  lr: {low: 0.004, high: 0.015, log: true}
