format: 2
source:
  sweep: sweep
  trial: 2
  seed: 0
  run: f84f2f66f76749958a2a0d76455f96e8
recipe:
  members:
  - seed: 0
  search_seeds:
  - 0
  options_checksum: c0cc50c01f92b7f0

# Words
word_dim: 8                       # Width of the learned word embeddings
affix_dim: 4                      # Width of the prefix and of the suffix embedding; 0 for none
shape_dim: 2                      # Width of the word-shape embedding; 0 for none
characters: none                  # An encoder of each word's characters
character_dim: 64                 # No effect in this config
vectors: none                     # Use of the --vectors file; auto is frozen with a file and none without
words_beside_vectors: true        # No effect in this config
keep_vectors: 100000              # No effect in this config

# Pretrained encoder
pretrained_use: none              # Use of a Hugging Face encoder, beside the embeddings
pretrained: FacebookAI/xlm-roberta-base  # No effect in this config
pretrained_revision: null         # No effect in this config
pretrained_depth: null            # No effect in this config
pretrained_mix: 4                 # No effect in this config
pretrained_lr: 2.0e-05            # No effect in this config

# Tags
tags: none                        # The UPOS that the parser reads: its own tagger's, or the input's
tag_dim: 32                       # No effect in this config
tagger_window: 2                  # No effect in this config
tagger_history: 2                 # No effect in this config
tagger_word_dim: 48               # No effect in this config
tagger_dim: 128                   # No effect in this config
tagger_dropout: 0.25              # No effect in this config
tagger_epochs: 6                  # No effect in this config
tagger_folds: 4                   # No effect in this config

# Decoder
decoder: transition               # Transitions, a spanning tree of biaffine scores, or both together
arc_dim: 192                      # No effect in this config
relation_dim: 48                  # No effect in this config

# Transitions and search
system: arc-hybrid                # The transition system
swap: true                        # Allow SWAP; without it, training trees are made projective by lifting
beam: 1                           # Hypotheses kept while parsing; 1 is greedy
error_states: false               # Learn to recognise the states one wrong step off the gold path

# Encoder
encoder: bilstm                   # How tokens get their context
lstm_layers: 1                    # BiLSTM depth
lstm_dim: 6                       # Width of each LSTM direction
lstm_dropout: 0.33                # No effect in this config
lstm_residual: false              # No effect in this config
variational_dropout: false        # No effect in this config
transformer_layers: 4             # No effect in this config
transformer_heads: 6              # No effect in this config
transformer_dim: 144              # No effect in this config
transformer_dropout: 0.1          # No effect in this config
transformer_warmup: 100           # No effect in this config
feed_forward_dim: 128             # No effect in this config
feed_forward_dropout: 0.1         # No effect in this config
reduction_dim: 0                  # Reduce the encoder's output to this width; 0 for no reduction
pre_mlp: none                     # An MLP on each token before the decoder
pre_mlp_dim: 512                  # No effect in this config
pre_mlp_activation: relu          # No effect in this config

# State
state: window                     # How a parser state becomes a vector
window_stack: 3                   # Stack words in the window
window_buffer: 1                  # Buffer words in the window
window_parents: 0                 # Top stack words whose children are in the window; in arc-hybrid, b0's are then too
window_children: 1                # No effect in this config
window_grandchildren: false       # No effect in this config
self_attention: none              # Self-attention over the window, concatenated, or added and normalised
self_attention_heads: 2           # No effect in this config
self_attention_dim: 48            # No effect in this config
scoring: concat                   # No effect in this config
scoring_dim: 64                   # No effect in this config
attention_weights: softmax        # No effect in this config
projection_dim: 0                 # No effect in this config
positions: learned-add            # No effect in this config
position_dim: 64                  # No effect in this config
max_position: 32                  # No effect in this config
position_dropout: 0.1             # No effect in this config
post_mlp: none                    # An MLP on the state's vector
post_mlp_dim: 512                 # No effect in this config
post_mlp_activation: relu         # No effect in this config

# Output
mlp_layers: [8]                   # Hidden widths of the transition MLP
mlp_activation: relu              # Activation of the transition MLP, and of the graph's
mlp_dropout: 0.25                 # Dropout after each of their hidden layers
mlp_norm: true                    # Layer norm before each activation, so that units do not die or saturate
label_mlp_layers: null            # As mlp_layers, for the label MLP; null for the same
label_mlp_activation: null        # As mlp_activation; null for the same
label_mlp_dropout: null           # As mlp_dropout; null for the same

# Loss
loss: cross-entropy               # Loss of a state
margin: 1.0                       # Margin of the margin loss and of exploration
min_violations: 0                 # No effect in this config
upos_loss: 0.0                    # Weight of a second loss, for predicting UPOS from the encoder
head_loss: 0.0                    # Weight of another, for each word picking its head from the encoder
morphology_loss: 0.0              # Weight of another, for predicting XPOS and FEATS where train has them
lemma_loss: 0.0                   # Weight of another, for predicting lemmas where train has them
exploration: true                 # Follow the model's mistakes in training
exploration_start: 2              # First epoch that explores
exploration_probability: 0.1      # Chance to follow a wrong action that is within the margin

# Regularisation
token_dropout: 0.0                # Chance to read a word as unknown
unknown_alpha: 1.0                # A word seen n times is read as unknown with chance alpha / (alpha + n)
affix_dropout: 0.0                # Chance to read each prefix and suffix as unknown
grafting: 0.0                     # Chance, each epoch, that a phrase gives way to a like one from elsewhere in train
embedding_dropout: 0.25           # Dropout on the encoder's input
encoder_dropout: 0.0              # Dropout on the encoder's output
weight_decay: 0.0                 # Decoupled decay of trainable matrices
epoch_decay: 0.0                  # More decay, as its sum over an epoch at the peak rate, so that it suits any size of treebank
averaging: 0.0                    # Score and save a moving average of the weights, over about so many epochs; 0 for none
clipping: norm                    # How gradients are clipped
clip_at: 5.0                      # Largest gradient norm or value

# Optimisation
epochs: 4                         # Most passes over the training data
patience: null                    # Stop after this many epochs with no better dev score, once past a slow start; null for never
lr: 1.1e-05                       # Adam's peak learning rate
schedule: constant                # How the rate falls to 0, if at all
warmup_batches: 0                 # Batches over which the rate first rises from 0
beta2: 0.99                       # Adam's decay of squared gradients
batch_words: 300                  # Most words in a batch, padding included
batch_sentences: null             # Most sentences in a batch; null for no limit
precision: float32                # Of matrix products in training, on hardware where bfloat16 is faster
