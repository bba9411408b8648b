format: 2
source:
  sweep: auto
  treebank: data
  train_fraction: 1.0
  confirmed: false
  trials:
  - 0
  - 1
  dev_las: 67.9
  base: The base config is default with word_dim=8 (from 64), affix_dim=4 (from 32),
    shape_dim=4 (from 16), character_dim=8 (from 64), lstm_layers=1 (from 3), lstm_dim=8
    (from 96), mlp_layers=[12] (from [192]), label_mlp_layers=[8] (from [128]), lr=0.01
    (from 0.011), warmup_batches=5 (from 50), batch_words=150 (from 300), extra_share=1.0
    (from null), trained until it levels off.
  method: 'We tuned a parser with arcsweep on data, with 323 words of training data
    and 81 of development data (dev). The base config was default with word_dim=8
    (from 64), affix_dim=4 (from 32), shape_dim=4 (from 16), character_dim=8 (from
    64), lstm_layers=1 (from 3), lstm_dim=8 (from 96), mlp_layers=[12] (from [192]),
    label_mlp_layers=[8] (from [128]), lr=0.01 (from 0.011), warmup_batches=5 (from
    50), batch_words=150 (from 300), extra_share=1.0 (from null), trained until it
    levels off. The search had 3 trials (2 complete and 1 unfinished), 1 seed and
    under a CPU-minute. Of these, 1 was the base config and 2 were the base with one
    source of data added or removed. The trials varied vectors (frozen, none) and
    extra_share (1.0, 0.0). Trials were ranked by dev LAS. Training also used more.
    Skip-gram word vectors were trained on 912 words of plain text. The result is
    an ensemble of 2 trials, chosen on dev, whose arcs are pooled by weighted vote:
    the base (weight 0.50); the base with vectors=none (weight 0.50).'
recipe:
  members:
  - seed: 1
    weight: 0.5
  - seed: 1
    weight: 0.5
  search_seeds:
  - 1
  data:
    treebank: data
    extra_train:
    - data/more.conllu
    text:
    - data/text.txt
    text_words: 50000
    name: data
    checksums:
      train: bd6a1f8cb2902f2dc4b88e4b97ffd637801a2656e48a664bfe8979bb161e2acc
      dev: 77ce1d9fbcd5a49b305904baaea4c548ad5518b21b6e059982cba74872fef350
      extra-1: 1d9e4f9397fad8e6e24080bde7bb0306823adb4204b56debdcae08a1f4b55ae6
      vectors: 326a3fa212e7996e04e9ce04d71edad3339a8611f139d24898a571db5ae60733
      text: 4895e02211ef56209eb0f4872f2a80ad783a99247d1a6a131da02b2241e91dea
    extra_names:
    - more
    words:
      train: 323
      dev: 81
      extra-1: 198
      text: 912
    credits:
      train:
        kind: treebank
        name: data
      extra more:
        kind: treebank
        name: more
      text:
        kind: text
        name: text.txt
  options_checksum: d8c90dc6be7cc0a6
members:
- word_dim: 8
  affix_dim: 4
  shape_dim: 4
  characters: convolution
  character_dim: 8
  vectors: frozen
  words_beside_vectors: true
  keep_vectors: 100000
  pretrained_use: none
  pretrained: FacebookAI/xlm-roberta-base
  pretrained_revision: null
  pretrained_depth: null
  pretrained_mix: 4
  pretrained_precision: 16-bit
  pretrained_lr: 2.0e-05
  tags: none
  tag_dim: 32
  tagger_window: 2
  tagger_history: 2
  tagger_word_dim: 8
  tagger_dim: 16
  tagger_dropout: 0.25
  tagger_epochs: 3
  tagger_folds: 2
  decoder: transition
  arc_dim: 8
  relation_dim: 4
  system: arc-hybrid
  swap: true
  beam: 1
  error_states: false
  encoder: bilstm
  lstm_layers: 1
  lstm_dim: 8
  lstm_dropout: 0.2
  lstm_residual: true
  variational_dropout: true
  transformer_layers: 4
  transformer_heads: 6
  transformer_dim: 20
  transformer_dropout: 0.1
  transformer_warmup: 100
  feed_forward_dim: 24
  feed_forward_dropout: 0.1
  reduction_dim: 0
  pre_mlp: none
  pre_mlp_dim: 16
  pre_mlp_activation: relu
  state: window
  window_stack: 3
  window_buffer: 2
  window_parents: 1
  window_children: 1
  window_grandchildren: false
  self_attention: none
  self_attention_heads: 2
  self_attention_dim: 12
  scoring: concat
  scoring_dim: 8
  attention_weights: softmax
  projection_dim: 0
  positions: learned-add
  position_dim: 6
  max_position: 32
  position_dropout: 0.1
  post_mlp: none
  post_mlp_dim: 16
  post_mlp_activation: relu
  mlp_layers:
  - 12
  mlp_activation: relu
  mlp_dropout: 0.33
  mlp_norm: true
  label_mlp_layers:
  - 8
  label_mlp_activation: null
  label_mlp_dropout: null
  loss: cross-entropy
  margin: 1.0
  min_violations: 0
  upos_loss: 0.7
  head_loss: 0.7
  morphology_loss: 0.03
  lemma_loss: 0.03
  exploration: true
  exploration_start: 2
  exploration_probability: 0.1
  token_dropout: 0.18
  unknown_alpha: 1.0
  affix_dropout: 0.25
  grafting: 0.45
  embedding_dropout: 0.3
  encoder_dropout: 0.25
  weight_decay: 0.0
  epoch_decay: 0.1
  averaging: 10.0
  clipping: norm
  clip_at: 1.0
  extra_share: 1.0
  extra_epochs: null
  epochs: null
  patience: 10
  dev_scoring: by-size
  lr: 0.01
  schedule: inverse-sqrt
  warmup_batches: 5
  beta2: 0.99
  batch_words: 150
  batch_sentences: null
  precision: bfloat16
- word_dim: 8
  affix_dim: 4
  shape_dim: 4
  characters: convolution
  character_dim: 8
  vectors: none
  words_beside_vectors: true
  keep_vectors: 100000
  pretrained_use: none
  pretrained: FacebookAI/xlm-roberta-base
  pretrained_revision: null
  pretrained_depth: null
  pretrained_mix: 4
  pretrained_precision: 16-bit
  pretrained_lr: 2.0e-05
  tags: none
  tag_dim: 32
  tagger_window: 2
  tagger_history: 2
  tagger_word_dim: 8
  tagger_dim: 16
  tagger_dropout: 0.25
  tagger_epochs: 3
  tagger_folds: 2
  decoder: transition
  arc_dim: 8
  relation_dim: 4
  system: arc-hybrid
  swap: true
  beam: 1
  error_states: false
  encoder: bilstm
  lstm_layers: 1
  lstm_dim: 8
  lstm_dropout: 0.2
  lstm_residual: true
  variational_dropout: true
  transformer_layers: 4
  transformer_heads: 6
  transformer_dim: 20
  transformer_dropout: 0.1
  transformer_warmup: 100
  feed_forward_dim: 24
  feed_forward_dropout: 0.1
  reduction_dim: 0
  pre_mlp: none
  pre_mlp_dim: 16
  pre_mlp_activation: relu
  state: window
  window_stack: 3
  window_buffer: 2
  window_parents: 1
  window_children: 1
  window_grandchildren: false
  self_attention: none
  self_attention_heads: 2
  self_attention_dim: 12
  scoring: concat
  scoring_dim: 8
  attention_weights: softmax
  projection_dim: 0
  positions: learned-add
  position_dim: 6
  max_position: 32
  position_dropout: 0.1
  post_mlp: none
  post_mlp_dim: 16
  post_mlp_activation: relu
  mlp_layers:
  - 12
  mlp_activation: relu
  mlp_dropout: 0.33
  mlp_norm: true
  label_mlp_layers:
  - 8
  label_mlp_activation: null
  label_mlp_dropout: null
  loss: cross-entropy
  margin: 1.0
  min_violations: 0
  upos_loss: 0.7
  head_loss: 0.7
  morphology_loss: 0.03
  lemma_loss: 0.03
  exploration: true
  exploration_start: 2
  exploration_probability: 0.1
  token_dropout: 0.18
  unknown_alpha: 1.0
  affix_dropout: 0.25
  grafting: 0.45
  embedding_dropout: 0.3
  encoder_dropout: 0.25
  weight_decay: 0.0
  epoch_decay: 0.1
  averaging: 10.0
  clipping: norm
  clip_at: 1.0
  extra_share: 1.0
  extra_epochs: null
  epochs: null
  patience: 10
  dev_scoring: by-size
  lr: 0.01
  schedule: inverse-sqrt
  warmup_batches: 5
  beta2: 0.99
  batch_words: 150
  batch_sentences: null
  precision: bfloat16
