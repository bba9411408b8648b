format: 1

# Words
word_dim: 4                       # Width of the learned word embeddings
affix_dim: 0                      # Width of the prefix and of the suffix embedding; 0 for none
shape_dim: 0                      # Width of the word-shape embedding; 0 for none
vectors: none                     # Use of the --vectors file; auto is frozen with a file and none without
words_beside_vectors: true        # No effect in this config
keep_vectors: 100000              # No effect in this config

# Tags
tags: predicted                   # The UPOS that the parser reads: its own tagger's, or the input's
tag_dim: 4                        # Width of the parser's tag embeddings
tagger_window: 1                  # Words that it reads on each side
tagger_history: 2                 # Earlier tags that it reads
tagger_word_dim: 2                # Width of its word embeddings; affixes get half
tagger_dim: 6                     # Its hidden width
tagger_dropout: 0.25              # Dropout on its input and its hidden layer
tagger_epochs: 6                  # Its passes over the training data
tagger_folds: 4                   # Parts of train, each tagged for the parser by a tagger trained on the others

# Transitions and search
system: arc-standard              # The transition system
swap: false                       # Allow SWAP; without it, training trees are made projective by lifting
beam: 2                           # Hypotheses kept while parsing; 1 is greedy
error_states: true                # Learn to recognise the states one wrong step off the gold path

# Encoder
encoder: none                     # How tokens get their context
lstm_layers: 2                    # No effect in this config
lstm_dim: 125                     # No effect in this config
lstm_dropout: 0.33                # No effect in this config
transformer_layers: 4             # No effect in this config
transformer_heads: 6              # No effect in this config
transformer_dim: 144              # No effect in this config
transformer_dropout: 0.1          # No effect in this config
transformer_warmup: 100           # No effect in this config
feed_forward_dim: 128             # No effect in this config
feed_forward_dropout: 0.1         # No effect in this config
reduction_dim: 0                  # Reduce the encoder's output to this width; 0 for no reduction
pre_mlp: none                     # An MLP on each token before the state encoder
pre_mlp_dim: 512                  # No effect in this config
pre_mlp_activation: relu          # No effect in this config

# State
state: window                     # How a parser state becomes a vector
window_stack: 2                   # Stack words in the window
window_buffer: 2                  # Buffer words in the window
window_parents: 1                 # Top stack words whose children are in the window; in arc-hybrid, b0's are then too
window_children: 1                # A parent's outermost children on each side
window_grandchildren: false       # Also the outermost child's outermost child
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
mlp_activation: relu              # Activation of the transition MLP
mlp_dropout: 0.2                  # Dropout after each hidden layer of the transition MLP
mlp_norm: true                    # Layer norm before each activation, so that units do not die or saturate
label_mlp_layers: [8]             # As mlp_layers, for the label MLP; null for the same
label_mlp_activation: null        # As mlp_activation; null for the same
label_mlp_dropout: null           # As mlp_dropout; null for the same

# Loss
loss: cross-entropy               # Loss of a state
margin: 1.0                       # Margin of the margin loss and of exploration
min_violations: 0                 # No effect in this config
exploration: true                 # No effect in this config
exploration_start: 2              # No effect in this config
exploration_probability: 0.1      # No effect in this config

# Regularisation
token_dropout: 0.0                # Chance to read a word as unknown
unknown_alpha: 1.0                # A word seen n times is read as unknown with chance alpha / (alpha + n)
embedding_dropout: 0.2            # Dropout on the encoder's input
weight_decay: 0.0                 # Decoupled decay of trainable matrices
clipping: norm                    # How gradients are clipped
clip_at: 5.0                      # Largest gradient norm or value

# Optimisation
epochs: 4                         # Most passes over the training data
patience: 10                      # Stop after this many epochs with no better dev LAS; null for never
lr: 0.034                         # Adam's peak learning rate
schedule: linear                  # How the rate falls to 0, if at all
warmup_batches: 2                 # Batches over which the rate first rises from 0
beta2: 0.99                       # Adam's decay of squared gradients
batch_words: 50                   # Most words in a batch, padding included
batch_sentences: null             # Most sentences in a batch; null for no limit
