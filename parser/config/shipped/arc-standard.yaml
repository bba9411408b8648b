# The slides' baseline: a tagger, then arc-standard on projectivised trees. Both read a fixed window
# of embeddings through a feed-forward network. The window has 4 words and their 4 tags.
base: basic
system: arc-standard
swap: false
tags: predicted
word_dim: 64
affix_dim: 16
shape_dim: 8
encoder: none
window_stack: 2
window_buffer: 2
mlp_layers: [200]
label_mlp_layers: [100]
mlp_dropout: 0.2
embedding_dropout: 0.2
epochs: 12
batch_words: 500
