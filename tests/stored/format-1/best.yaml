format: 1
source:
  sweep: sweep
  trial: 1
  treebank: data
  train_fraction: 1.0
  seed: 0
  dev_las: 2.47

# Words
word_dim: 6                       # Width of the learned word embeddings
affix_dim: 2                      # Width of the prefix and of the suffix embedding; 0 for none
shape_dim: 2                      # Width of the word-shape embedding; 0 for none
vectors: none                     # Use of the --vectors file; auto is frozen with a file and none without
words_beside_vectors: true        # No effect in this config
keep_vectors: 100000              # No effect in this config

# Encoder
encoder: bilstm                   # How tokens get their context
lstm_layers: 1                    # BiLSTM depth
lstm_dim: 6                       # Width of each LSTM direction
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
window_stack: 3                   # Stack words in the window
window_buffer: 1                  # Buffer words in the window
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
mlp_layers: [12]                  # Hidden widths of the transition MLP
mlp_activation: relu              # Activation of the transition MLP
mlp_dropout: 0.25                 # Dropout after each hidden layer of the transition MLP
mlp_norm: true                    # Layer norm before each activation, so that units do not die or saturate
label_mlp_layers: null            # As mlp_layers, for the label MLP; null for the same
label_mlp_activation: null        # As mlp_activation; null for the same
label_mlp_dropout: null           # As mlp_dropout; null for the same

# Loss
loss: cross-entropy               # Loss of a state
margin: 1.0                       # Margin of the margin loss and of exploration
min_violations: 0                 # No effect in this config
exploration: true                 # Follow the model's mistakes in training
exploration_start: 2              # First epoch that explores
exploration_probability: 0.1      # Chance to follow a wrong action that is within the margin

# Regularisation
token_dropout: 0.0                # Chance to read a word as unknown
unknown_alpha: 1.0                # A word seen n times is read as unknown with chance alpha / (alpha + n)
embedding_dropout: 0.25           # Dropout on the encoder's input
weight_decay: 0.0                 # Decoupled decay of trainable matrices
clipping: norm                    # How gradients are clipped
clip_at: 5.0                      # Largest gradient norm or value

# Optimisation
epochs: 3                         # Most passes over the training data
patience: null                    # Stop after this many epochs with no better dev LAS; null for never
lr: 0.034                         # Adam's peak learning rate
schedule: linear                  # How the rate falls to 0, if at all
warmup_batches: 2                 # Batches over which the rate first rises from 0
beta2: 0.99                       # Adam's decay of squared gradients
batch_words: 100                  # Most words in a batch, padding included
batch_sentences: null             # Most sentences in a batch; null for no limit
