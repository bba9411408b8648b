# Written by benchmarks/portfolio/derive.py, from UD_Tamil-TTB, UD_Uyghur-UDT, UD_Wolof-WTB.
entries:
  small:
    epoch_cost: 0.99
    changes: {head_loss: 0.7, morphology_loss: 0.15, grafting: 0.2, patience: null}
  medium:
    epoch_cost: 1.48
    changes:
      word_dim: 64
      affix_dim: 32
      character_dim: 128
      lstm_layers: 3
      lstm_residual: true
      window_buffer: 2
      window_parents: 1
      label_mlp_layers: [128]
      head_loss: 0.7
      morphology_loss: 0.15
      grafting: 0.2
      epochs: 25
      patience: null
  medium-graph:
    epoch_cost: 1.15
    changes: {word_dim: 64, affix_dim: 32, character_dim: 128, decoder: graph, lstm_layers: 3, lstm_residual: true,
      head_loss: 0, morphology_loss: 0.15, grafting: 0.2, epochs: 25, patience: null}
  medium-75:
    epoch_cost: 1.42
    changes:
      word_dim: 64
      affix_dim: 32
      character_dim: 128
      beam: 4
      lstm_layers: 3
      lstm_residual: true
      window_buffer: 2
      window_parents: 1
      label_mlp_layers: [128]
      head_loss: 0.7
      morphology_loss: 0.15
      grafting: 0.45
      epoch_decay: 0.1
      epochs: 75
      patience: null
  medium-75-graph:
    epoch_cost: 1.27
    changes: {word_dim: 64, affix_dim: 32, characters: lstm, character_dim: 128, decoder: graph, lstm_layers: 3,
      lstm_residual: true, upos_loss: 1, head_loss: 0, morphology_loss: 0.3, grafting: 0.45, epoch_decay: 0.1, epochs: 75,
      patience: null}
  medium-75-arc-standard:
    epoch_cost: 1.4
    changes:
      word_dim: 64
      affix_dim: 32
      character_dim: 128
      system: arc-standard
      beam: 4
      lstm_layers: 3
      lstm_residual: true
      window_buffer: 2
      window_parents: 1
      label_mlp_layers: [128]
      head_loss: 0.7
      morphology_loss: 0.15
      grafting: 0.45
      epoch_decay: 0.1
      epochs: 75
      patience: null
  medium-75-both:
    epoch_cost: 1.69
    changes:
      word_dim: 64
      affix_dim: 32
      character_dim: 128
      decoder: both
      beam: 4
      lstm_layers: 3
      lstm_residual: true
      window_buffer: 2
      window_parents: 1
      label_mlp_layers: [128]
      head_loss: 0
      morphology_loss: 0.15
      grafting: 0.45
      epoch_decay: 0.1
      epochs: 75
      patience: null
  medium-75-grafted:
    epoch_cost: 1.45
    changes:
      word_dim: 64
      affix_dim: 32
      character_dim: 128
      beam: 4
      lstm_layers: 3
      lstm_residual: true
      window_buffer: 2
      window_parents: 1
      label_mlp_layers: [128]
      head_loss: 0.7
      morphology_loss: 0.15
      grafting: 0.7
      epoch_decay: 0.1
      epochs: 75
      patience: null
  medium-75-tags:
    epoch_cost: 1.57
    changes:
      word_dim: 64
      affix_dim: 32
      characters: lstm
      character_dim: 128
      beam: 4
      lstm_layers: 3
      lstm_residual: true
      window_buffer: 2
      window_parents: 1
      label_mlp_layers: [128]
      upos_loss: 1.2
      head_loss: 0.7
      morphology_loss: 0.5
      grafting: 0.45
      epoch_decay: 0.1
      epochs: 75
      patience: null
      lr: 0.009
      batch_words: 400
  medium-150:
    epoch_cost: 1.46
    changes:
      word_dim: 64
      affix_dim: 32
      character_dim: 128
      beam: 4
      lstm_layers: 3
      lstm_residual: true
      window_buffer: 2
      window_parents: 1
      label_mlp_layers: [128]
      head_loss: 0.7
      morphology_loss: 0.15
      token_dropout: 0.3
      grafting: 0.45
      epoch_decay: 0.07
      epochs: 150
      patience: null
  medium-150-graph:
    epoch_cost: 1.3
    changes: {word_dim: 64, affix_dim: 32, characters: lstm, character_dim: 128, decoder: graph, lstm_layers: 3,
      lstm_residual: true, upos_loss: 1, head_loss: 0, morphology_loss: 0.3, token_dropout: 0.3, grafting: 0.45,
      epoch_decay: 0.07, epochs: 150, patience: null}
  medium-150-tags:
    epoch_cost: 1.6
    changes:
      word_dim: 64
      affix_dim: 32
      characters: lstm
      character_dim: 128
      beam: 4
      lstm_layers: 3
      lstm_residual: true
      window_buffer: 2
      window_parents: 1
      label_mlp_layers: [128]
      upos_loss: 1.2
      head_loss: 0.7
      morphology_loss: 0.5
      token_dropout: 0.3
      grafting: 0.45
      epoch_decay: 0.07
      epochs: 150
      patience: null
      lr: 0.009
      batch_words: 400
  narrow-attention:
    epoch_cost: 0.97
    changes:
      lstm_dim: 96
      state: stack-buffer
      scoring: general
      positions: sinusoidal
      mlp_layers: [128]
      head_loss: 0.3
      grafting: 0.6
      embedding_dropout: 0.5
      epochs: 40
      patience: null
      lr: 0.004
  deep-short:
    epoch_cost: 3.55
    changes:
      decoder: both
      lstm_layers: 4
      lstm_dim: 224
      lstm_dropout: 0.4
      mlp_layers: [192, 192]
      morphology_loss: 0.4
      grafting: 0.3
      clip_at: 2
      epochs: 12
      patience: null
      batch_words: 250
by_time:
  40: [medium-graph, medium, small, deep-short, narrow-attention]
  125: [medium-75-tags, medium-75-both, medium-75-grafted, medium-75-graph, medium-75, medium-75-arc-standard]
  300: [medium-150-tags, medium-150-graph, medium-150, medium-75-tags, medium-75-grafted, medium-75-both]
  600: [medium-150-tags, medium-150-graph, medium-150, medium-75-tags, medium-75-grafted, medium-75-both]
over_an_encoder: {pretrained_use: frozen, token_dropout: 0.3, embedding_dropout: 0.55, lr: 0.005}
