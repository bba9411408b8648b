# A wider `default` that trains longer, with both decoders and a beam.
base: default
character_dim: 128
decoder: both
beam: 4
lstm_dim: 128
head_loss: 0
morphology_loss: 0.15
epochs: 60
patience: null
