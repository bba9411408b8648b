description: What matters most for accuracy. It starts from a portfolio.
strategy: portfolio
keep_weights: all
parameters:
  # Size
  word_dim: [64, 100]
  affix_dim: [32, 50]
  characters: [convolution, lstm]
  character_dim: [64, 128]
  lstm_layers: {low: 2, high: 4}
  lstm_dim: {low: 96, high: 320, step: 32}
  lstm_residual: [false, true]
  # Decoder
  decoder: [transition, graph, both]
  system: [arc-hybrid, arc-standard]
  beam: [1, 4, 8]
  state: [window, window-attention, stack-buffer]
  scoring: [dot, scaled-dot, general, concat, biaffine]
  positions: [none, sinusoidal, sinusoidal-norm, learned-concat, learned-add]
  window_buffer: [1, 2]
  window_parents: [0, 1]
  mlp_layers: [[128], [192], [256], [192, 192]]
  label_mlp_layers: [null, [128]]
  # Further losses
  upos_loss: {low: 0.3, high: 1.5}
  head_loss: {low: 0, high: 1}
  morphology_loss: {low: 0.03, high: 0.6}  # above 0, so that every drawn model can fill all columns
  # Regularisation
  grafting: {low: 0, high: 0.8}
  token_dropout: {low: 0.1, high: 0.4}
  embedding_dropout: {low: 0.2, high: 0.6}
  lstm_dropout: {low: 0.1, high: 0.45}
  encoder_dropout: {low: 0.15, high: 0.4}
  mlp_dropout: {low: 0.2, high: 0.45}
  epoch_decay: {low: 0.04, high: 0.25, log: true}
  clip_at: {low: 0.3, high: 3, log: true}
  # Training
  lr: {low: 4e-3, high: 2e-2, log: true}
  batch_words: [200, 300, 400, 600]
