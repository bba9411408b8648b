base: accurate
decoder: both
beam: 1
head_loss: 0
grafting: 0.45
lstm_dropout: 0.35
epoch_decay: 0.09
epochs: 70
members: [{}, {}, {}]
