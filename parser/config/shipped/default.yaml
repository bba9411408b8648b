# The best accuracy for its time. It needs no downloads, and uses vectors if they are given.
base: basic
characters: convolution
lstm_dim: 128
lstm_dropout: 0.2
variational_dropout: true
mlp_layers: [192]
mlp_dropout: 0.33
upos_loss: 0.7
morphology_loss: 0.03  # more of these two costs LAS in so short a training
lemma_loss: 0.03
token_dropout: 0.18
affix_dropout: 0.25
embedding_dropout: 0.3
encoder_dropout: 0.25
epoch_decay: 0.13
averaging: 2
clip_at: 1
lr: 0.009
batch_words: 400
precision: bfloat16
