description: Scoring, MLP shape, LSTM depth, dropout, clipping and positions, from the thesis's finished-tokens attention.
base: attention-finished
set: {epochs: 30}
parameters:
  scoring: [dot, scaled-dot, general, concat, biaffine]
  mlp_layers: [[100], [200], [400], [100, 100]]
  lstm_layers: {low: 1, high: 3}
  lstm_dropout: {low: 0.1, high: 0.6}
  clip_at: {low: 0.3, high: 10, log: true}
  positions: [none, sinusoidal, sinusoidal-norm, learned-concat, learned-add]
