# A wider `default` that trains longer, and parses with a beam.
base: default
character_dim: 128
lstm_dim: 160
beam: 4
morphology_loss: 0.15
epochs: 60
patience: null
