# Three parsers of about `accurate`'s size. They differ in decoder and inputs, so that their errors differ too.
base: accurate
grafting: 0.35
epoch_decay: 0.12
beam: 4
members:
  - {decoder: both, head_loss: 0}
  - {decoder: graph, head_loss: 0, characters: lstm, lstm_dim: 160, upos_loss: 1, morphology_loss: 0.3, lr: 0.009, batch_words: 400}
  - {characters: lstm, lstm_dim: 160, upos_loss: 1, morphology_loss: 0.3, lr: 0.009, batch_words: 400}
