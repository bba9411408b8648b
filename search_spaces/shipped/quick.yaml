description: The settings that matter most, over the window model and stack-buffer attention.
trials: 20
parameters:
  state: [window, stack-buffer]
  scoring: [dot, scaled-dot, general, concat, biaffine]
  positions: [none, sinusoidal, sinusoidal-norm, learned-concat, learned-add]
  lstm_layers: {low: 2, high: 4}
  lstm_dropout: {low: 0.05, high: 0.4}
  mlp_layers: [[128], [192], [256], [128, 128]]
  mlp_dropout: {low: 0.15, high: 0.5}
  embedding_dropout: {low: 0.1, high: 0.5}
  clip_at: {low: 0.3, high: 3, log: true}
  lr: {low: 4e-3, high: 2e-2, log: true}
