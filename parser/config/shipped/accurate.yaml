# A deeper and wider `default` that parses with a beam, for about three times its time.
base: default
character_dim: 128
lstm_layers: 3
lstm_dim: 256
lstm_residual: true
lstm_dropout: 0.3
mlp_layers: [256]
label_mlp_layers: [128]
beam: 8
head_loss: 1
encoder_dropout: 0.3
epoch_decay: 0.16
lr: 0.006
batch_words: 600
