# Three large parsers. They differ in decoder and inputs, so that their errors differ too.
base: basic
word_dim: 64
affix_dim: 32
characters: convolution
character_dim: 128
beam: 4
lstm_layers: 3
lstm_dim: 192
lstm_dropout: 0.3
lstm_residual: true
variational_dropout: true
window_buffer: 2
window_parents: 1
mlp_layers: [192]
mlp_dropout: 0.33
label_mlp_layers: [128]
upos_loss: 0.5
head_loss: 0.7
morphology_loss: 0.15
lemma_loss: 0.15
token_dropout: 0.18
affix_dropout: 0.25
grafting: 0.35
embedding_dropout: 0.3
encoder_dropout: 0.3
epoch_decay: 0.12
averaging: 2
clip_at: 1
epochs: 45
patience: null
lr: 0.007
batch_words: 600
precision: bfloat16
members:
  - {decoder: both, head_loss: 0}
  - {decoder: graph, head_loss: 0, characters: lstm, lstm_dim: 160, upos_loss: 1, morphology_loss: 0.3, lr: 0.009, batch_words: 400}
  - {characters: lstm, lstm_dim: 160, upos_loss: 1, morphology_loss: 0.3, lr: 0.009, batch_words: 400}
