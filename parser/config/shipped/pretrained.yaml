base: default
pretrained_use: frozen
pretrained_depth: 9
decoder: both
morphology_loss: 0.15
epochs: 20
patience: null
