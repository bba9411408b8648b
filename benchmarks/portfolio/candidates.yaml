# The configs that are recorded, as changes to `default`. Each lies in the space `auto`, but for `default`'s patience.
default: {}
small: &small {head_loss: 0.7, morphology_loss: 0.15, grafting: 0.2, patience: null}
medium: &medium
  <<: *small
  word_dim: 64
  affix_dim: 32
  character_dim: 128
  lstm_layers: 3
  lstm_residual: true
  window_buffer: 2
  window_parents: 1
  label_mlp_layers: [128]
  epochs: 25
medium-graph: {<<: *medium, decoder: graph, head_loss: 0}
medium-75: &medium-75 {<<: *medium, beam: 4, grafting: 0.45, epoch_decay: 0.1, epochs: 75}
medium-75-graph: {<<: *medium-75, decoder: graph, head_loss: 0, characters: lstm, upos_loss: 1, morphology_loss: 0.3}
medium-75-arc-standard: {<<: *medium-75, system: arc-standard}
medium-75-both: {<<: *medium-75, decoder: both, head_loss: 0}
medium-75-grafted: {<<: *medium-75, grafting: 0.7}
medium-75-tags: {<<: *medium-75, characters: lstm, upos_loss: 1.2, morphology_loss: 0.5, lr: 0.009, batch_words: 400}
medium-150: &medium-150 {<<: *medium-75, token_dropout: 0.3, epoch_decay: 0.07, epochs: 150}
medium-150-graph: {<<: *medium-150, decoder: graph, head_loss: 0, characters: lstm, upos_loss: 1, morphology_loss: 0.3}
medium-150-tags: {<<: *medium-150, characters: lstm, upos_loss: 1.2, morphology_loss: 0.5, lr: 0.009, batch_words: 400}
accurate: &accurate
  <<: *medium
  lstm_dim: 192
  lstm_dropout: 0.3
  beam: 8
  upos_loss: 0.5
  encoder_dropout: 0.3
  epoch_decay: 0.14
  epochs: 45
  lr: 0.007
  batch_words: 600
large-100: &large-100 {<<: *accurate, beam: 4, grafting: 0.45, epoch_decay: 0.09, epochs: 100}
large-attention: {<<: *large-100, state: window-attention, scoring: scaled-dot, epoch_decay: 0.14, epochs: 45}
# Corners that a random draw reaches as readily as any of the above
narrow-attention:
  {lstm_dim: 96, state: stack-buffer, scoring: general, positions: sinusoidal, mlp_layers: [128], embedding_dropout: 0.5,
   grafting: 0.6, head_loss: 0.3, lr: 0.004, epochs: 40, patience: null}
deep-short:
  {lstm_layers: 4, lstm_dim: 224, decoder: both, mlp_layers: [192, 192], lstm_dropout: 0.4, morphology_loss: 0.4, grafting: 0.3,
   clip_at: 2, batch_words: 250, epochs: 12, patience: null}
