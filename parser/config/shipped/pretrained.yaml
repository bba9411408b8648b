# Both decoders over a frozen multilingual encoder, tuned on small treebanks. It needs the extra [transformers].
base: default
pretrained_use: frozen
pretrained: FacebookAI/xlm-roberta-base
pretrained_depth: 0.75
decoder: both
lstm_layers: 3
lstm_dim: 192
lstm_residual: true
morphology_loss: 0.15
lemma_loss: 0.15
token_dropout: 0.3
grafting: 0.45
embedding_dropout: 0.55
epoch_decay: 0.08
epochs: 40
patience: null
lr: 0.005
