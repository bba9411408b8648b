format: 2
source:
  sweep: auto
  treebank: data
  train_fraction: '1.0'
  confirmed: 'false'
  trial: '0'
  seed: '1'
  dev_las: '64.2'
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
  - seed: 2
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
  options_checksum: 99dba0f77c85abe2

# Words
word_dim: 8                       # Width of the learned word embeddings
affix_dim: 4                      # Width of the prefix and of the suffix embedding; 0 for none
shape_dim: 4                      # Width of the word-shape embedding; 0 for none
characters: convolution           # An encoder of each word's characters
character_dim: 8                  # Width of its output
vectors: frozen                   # Use of the vectors from --vectors and --text; auto is frozen if there are any
words_beside_vectors: true        # Keep the learned word embeddings too
keep_vectors: 100000              # Keep this many first vectors, besides those of train and dev words

# Pretrained encoder
pretrained_use: none              # Use of a Hugging Face encoder, beside the embeddings
pretrained: FacebookAI/xlm-roberta-base  # No effect in this config
pretrained_revision: null         # No effect in this config
pretrained_depth: null            # No effect in this config
pretrained_mix: 4                 # No effect in this config
pretrained_precision: 16-bit      # No effect in this config
pretrained_lr: 2.0e-05            # No effect in this config

# Tags
tags: none                        # The UPOS that the parser reads: its own tagger's, or the input's
tag_dim: 32                       # No effect in this config
tagger_window: 2                  # No effect in this config
tagger_history: 2                 # No effect in this config
tagger_word_dim: 8                # No effect in this config
tagger_dim: 16                    # No effect in this config
tagger_dropout: 0.25              # No effect in this config
tagger_epochs: 3                  # No effect in this config
tagger_folds: 2                   # No effect in this config

# Decoder
decoder: transition               # Transitions, a spanning tree of biaffine scores, or both together
arc_dim: 8                        # No effect in this config
relation_dim: 4                   # No effect in this config

# Transitions and search
system: arc-hybrid                # The transition system
swap: true                        # Allow SWAP; without it, training trees are made projective by lifting
beam: 1                           # Hypotheses kept while parsing; 1 is greedy
error_states: false               # Learn to recognise the states one wrong step off the gold path

# Encoder
encoder: bilstm                   # How tokens get their context
lstm_layers: 1                    # BiLSTM depth
lstm_dim: 8                       # Width of each LSTM direction
lstm_dropout: 0.2                 # No effect in this config
lstm_residual: true               # No effect in this config
variational_dropout: true         # No effect in this config
transformer_layers: 4             # No effect in this config
transformer_heads: 6              # No effect in this config
transformer_dim: 20               # No effect in this config
transformer_dropout: 0.1          # No effect in this config
transformer_warmup: 100           # No effect in this config
feed_forward_dim: 24              # No effect in this config
feed_forward_dropout: 0.1         # No effect in this config
reduction_dim: 0                  # Reduce the encoder's output to this width; 0 for no reduction
pre_mlp: none                     # An MLP on each token before the decoder
pre_mlp_dim: 16                   # No effect in this config
pre_mlp_activation: relu          # No effect in this config

# State
state: window                     # How a parser state becomes a vector
window_stack: 3                   # Stack words in the window
window_buffer: 2                  # Buffer words in the window
window_parents: 1                 # Top stack words whose children are in the window; in arc-hybrid, b0's are then too
window_children: 1                # A parent's outermost children on each side
window_grandchildren: false       # Also the outermost child's outermost child
self_attention: none              # Self-attention over the window, concatenated, or added and normalised
self_attention_heads: 2           # No effect in this config
self_attention_dim: 12            # No effect in this config
scoring: concat                   # No effect in this config
scoring_dim: 8                    # No effect in this config
attention_weights: softmax        # No effect in this config
projection_dim: 0                 # No effect in this config
positions: learned-add            # No effect in this config
position_dim: 6                   # No effect in this config
max_position: 32                  # No effect in this config
position_dropout: 0.1             # No effect in this config
post_mlp: none                    # An MLP on the state's vector
post_mlp_dim: 16                  # No effect in this config
post_mlp_activation: relu         # No effect in this config

# Output
mlp_layers: [12]                  # Hidden widths of the transition MLP
mlp_activation: relu              # Activation of the transition MLP, and of the graph's
mlp_dropout: 0.33                 # Dropout after each of their hidden layers
mlp_norm: true                    # Layer norm before each activation, so that units do not die or saturate
label_mlp_layers: [8]             # As mlp_layers, for the label MLP; null for the same
label_mlp_activation: null        # As mlp_activation; null for the same
label_mlp_dropout: null           # As mlp_dropout; null for the same

# Loss
loss: cross-entropy               # Loss of a state
margin: 1.0                       # Margin of the margin loss and of exploration
min_violations: 0                 # No effect in this config
upos_loss: 0.7                    # Weight of a second loss, for predicting UPOS from the encoder
head_loss: 0.7                    # Weight of another, for each word picking its head from the encoder
morphology_loss: 0.03             # Weight of another, for predicting XPOS and FEATS where train has them
lemma_loss: 0.03                  # Weight of another, for predicting lemmas where train has them
exploration: true                 # Follow the model's mistakes in training
exploration_start: 2              # First epoch that explores
exploration_probability: 0.1      # Chance to follow a wrong action that is within the margin

# Regularisation
token_dropout: 0.18               # Chance to read a word as unknown
unknown_alpha: 1.0                # A word seen n times is read as unknown with chance alpha / (alpha + n)
affix_dropout: 0.25               # Chance to read each prefix and suffix as unknown
grafting: 0.45                    # Chance, each epoch, that a phrase gives way to a like one from elsewhere in train
embedding_dropout: 0.3            # Dropout on the encoder's input
encoder_dropout: 0.25             # Dropout on the encoder's output
weight_decay: 0.0                 # Decoupled decay of trainable matrices
epoch_decay: 0.1                  # More decay, as its sum over an epoch at the peak rate, so that it suits any size of treebank
averaging: 10.0                   # Score and save a moving average of the weights, over about so many epochs; 0 for none
clipping: norm                    # How gradients are clipped
clip_at: 1.0                      # Largest gradient norm or value

# Further treebanks
extra_share: 1.0                  # An epoch's words from each --extra-train, as a multiple of train's: one number, or one for each; null for all
extra_epochs: null                # Later epochs train on the target alone; null for never

# Optimisation
epochs: null                      # Most passes over the training data; null to train until dev levels off
patience: 10                      # Stop before `epochs` after so many with no better dev score, once past a slow start; null for never
dev_scoring: by-size              # With by-size, a dev of over half train's size is scored every 2 to 4 epochs
lr: 0.01                          # Adam's peak learning rate
schedule: inverse-sqrt            # How the rate falls. The last two reach 0 after `epochs`, and the others can be stopped anywhere
warmup_batches: 5                 # Batches over which the rate first rises from 0
beta2: 0.99                       # Adam's decay of squared gradients
batch_words: 150                  # Most words in a batch, padding included
batch_sentences: null             # Most sentences in a batch; null for no limit
precision: bfloat16               # Of matrix products in training, on hardware where bfloat16 is faster
