base: basic
word_dim: 6
affix_dim: 0
shape_dim: 0
characters: none
lstm_layers: 1
lstm_dim: 6
mlp_layers: [8]
arc_dim: 8
relation_dim: 4
batch_words: 40
warmup_batches: 0
lr: 0.05
precision: float32
epochs: 8
members:
- {}
- {decoder: both}
- {decoder: graph}
