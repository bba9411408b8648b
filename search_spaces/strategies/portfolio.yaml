# Set by hand, among the configs of benchmarks/portfolio/candidates.yaml. The costs are estimates.
by_time:
  40: [medium, medium-graph, small]
  125: [medium-75, medium-75-graph, accurate]
  300: [large-100, large-100-graph, large-100-both]
entries:
  accurate:
    changes:
      affix_dim: 32
      batch_words: 600
      beam: 8
      character_dim: 128
      encoder_dropout: 0.3
      epoch_decay: 0.14
      epochs: 45
      grafting: 0.2
      head_loss: 0.7
      label_mlp_layers: [128]
      lr: 0.007
      lstm_dim: 192
      lstm_dropout: 0.3
      lstm_layers: 3
      lstm_residual: true
      morphology_loss: 0.15
      patience: null
      upos_loss: 0.5
      window_buffer: 2
      window_parents: 1
      word_dim: 64
    epoch_cost: 2.7
  large-100:
    changes:
      affix_dim: 32
      batch_words: 600
      beam: 4
      character_dim: 128
      encoder_dropout: 0.3
      epoch_decay: 0.09
      epochs: 100
      grafting: 0.45
      head_loss: 0.7
      label_mlp_layers: [128]
      lr: 0.007
      lstm_dim: 192
      lstm_dropout: 0.3
      lstm_layers: 3
      lstm_residual: true
      morphology_loss: 0.15
      patience: null
      upos_loss: 0.5
      window_buffer: 2
      window_parents: 1
      word_dim: 64
    epoch_cost: 2.7
  large-100-both:
    changes:
      affix_dim: 32
      batch_words: 600
      beam: 4
      character_dim: 128
      decoder: both
      encoder_dropout: 0.3
      epoch_decay: 0.09
      epochs: 100
      grafting: 0.45
      head_loss: 0
      label_mlp_layers: [128]
      lr: 0.007
      lstm_dim: 192
      lstm_dropout: 0.3
      lstm_layers: 3
      lstm_residual: true
      morphology_loss: 0.15
      patience: null
      upos_loss: 0.5
      window_buffer: 2
      window_parents: 1
      word_dim: 64
    epoch_cost: 2.7
  large-100-graph:
    changes:
      affix_dim: 32
      batch_words: 600
      beam: 4
      character_dim: 128
      characters: lstm
      decoder: graph
      encoder_dropout: 0.3
      epoch_decay: 0.09
      epochs: 100
      grafting: 0.45
      head_loss: 0
      label_mlp_layers: [128]
      lr: 0.007
      lstm_dim: 192
      lstm_dropout: 0.3
      lstm_layers: 3
      lstm_residual: true
      morphology_loss: 0.3
      patience: null
      upos_loss: 1
      window_buffer: 2
      window_parents: 1
      word_dim: 64
    epoch_cost: 2.7
  medium:
    changes:
      affix_dim: 32
      character_dim: 128
      epochs: 25
      grafting: 0.2
      head_loss: 0.7
      label_mlp_layers: [128]
      lstm_layers: 3
      lstm_residual: true
      morphology_loss: 0.15
      patience: null
      window_buffer: 2
      window_parents: 1
      word_dim: 64
    epoch_cost: 1.6
  medium-75:
    changes:
      affix_dim: 32
      beam: 4
      character_dim: 128
      epoch_decay: 0.1
      epochs: 75
      grafting: 0.45
      head_loss: 0.7
      label_mlp_layers: [128]
      lstm_layers: 3
      lstm_residual: true
      morphology_loss: 0.15
      patience: null
      window_buffer: 2
      window_parents: 1
      word_dim: 64
    epoch_cost: 1.6
  medium-75-graph:
    changes:
      affix_dim: 32
      beam: 4
      character_dim: 128
      characters: lstm
      decoder: graph
      epoch_decay: 0.1
      epochs: 75
      grafting: 0.45
      head_loss: 0
      label_mlp_layers: [128]
      lstm_layers: 3
      lstm_residual: true
      morphology_loss: 0.3
      patience: null
      upos_loss: 1
      window_buffer: 2
      window_parents: 1
      word_dim: 64
    epoch_cost: 1.6
  medium-graph:
    changes:
      affix_dim: 32
      character_dim: 128
      decoder: graph
      epochs: 25
      grafting: 0.2
      head_loss: 0
      label_mlp_layers: [128]
      lstm_layers: 3
      lstm_residual: true
      morphology_loss: 0.15
      patience: null
      window_buffer: 2
      window_parents: 1
      word_dim: 64
    epoch_cost: 1.6
  small:
    changes: {grafting: 0.2, head_loss: 0.7, morphology_loss: 0.15, patience: null}
    epoch_cost: 1.6
over_an_encoder: {frozen_grafting: true, pretrained_use: frozen}
