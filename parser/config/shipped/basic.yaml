# An untuned window model with affix and shape embeddings. No release changes a value here: the thesis's
# configs and spaces, and stored configs that lack an option, all start from this file.
format: 2

# Words
word_dim: 100
affix_dim: 50
shape_dim: 16
characters: none
character_dim: 64
vectors: auto
words_beside_vectors: true
keep_vectors: 100000

# Pretrained encoder
pretrained_use: none
pretrained: FacebookAI/xlm-roberta-base
pretrained_revision: null
pretrained_depth: null
pretrained_mix: 4
pretrained_precision: float32
pretrained_lr: 2.0e-05

# Tags
tags: none
tag_dim: 32
tagger_window: 2
tagger_history: 2
tagger_word_dim: 48
tagger_dim: 128
tagger_dropout: 0.25
tagger_epochs: 6
tagger_folds: 4

# Decoder
decoder: transition
arc_dim: 192
relation_dim: 48

# Transitions and search
system: arc-hybrid
swap: true
beam: 1
error_states: false

# Encoder
encoder: bilstm
lstm_layers: 2
lstm_dim: 125
lstm_dropout: 0.33
lstm_residual: false
variational_dropout: false
transformer_layers: 4
transformer_heads: 6
transformer_dim: 144
transformer_dropout: 0.1
transformer_warmup: 100
feed_forward_dim: 128
feed_forward_dropout: 0.1
reduction_dim: 0
pre_mlp: none
pre_mlp_dim: 512
pre_mlp_activation: relu

# State
state: window
window_stack: 3
window_buffer: 1
window_parents: 0
window_children: 1
window_grandchildren: false
self_attention: none
self_attention_heads: 2
self_attention_dim: 48
scoring: concat
scoring_dim: 64
attention_weights: softmax
projection_dim: 0
positions: learned-add
position_dim: 64
max_position: 32
position_dropout: 0.1
post_mlp: none
post_mlp_dim: 512
post_mlp_activation: relu

# Output
mlp_layers: [200]
mlp_activation: relu
mlp_dropout: 0.25
mlp_norm: true
label_mlp_layers: null
label_mlp_activation: null
label_mlp_dropout: null

# Loss
loss: cross-entropy
margin: 1.0
min_violations: 0
upos_loss: 0.0
head_loss: 0.0
morphology_loss: 0.0
lemma_loss: 0.0
exploration: true
exploration_start: 2
exploration_probability: 0.1

# Regularisation
token_dropout: 0.0
unknown_alpha: 1.0
affix_dropout: 0.0
grafting: 0.0
embedding_dropout: 0.25
encoder_dropout: 0.0
weight_decay: 0.0
epoch_decay: 0.0
averaging: 0.0
clipping: norm
clip_at: 5.0

# Further treebanks
extra_share: null
extra_epochs: null

# Optimisation
epochs: 30
patience: 10
dev_scoring: every-epoch
lr: 0.004
schedule: linear
warmup_batches: 50
beta2: 0.99
batch_words: 300
batch_sentences: null
precision: float32
