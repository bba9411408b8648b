# The portfolio for trials over a pretrained encoder, as changes to `default`. It was chosen on Uyghur-UDT's dev
# set, where the graph decoder is a point ahead of the transitions, and cheaper. The others differ for the ensemble.
graph: &graph
  <<: &all {token_dropout: 0.3, embedding_dropout: 0.55, lr: 0.004, morphology_loss: 0.15, pretrained_depth: 0.75}
  decoder: graph
  head_loss: 0
  lstm_layers: 2
  lstm_dim: 192
both: {<<: *graph, decoder: both, lstm_layers: 3, lr: 0.005}
arc-standard: {<<: *all, system: arc-standard, lstm_dim: 128, beam: 4, lr: 0.005}
spelling: {<<: *graph, characters: lstm, character_dim: 128, upos_loss: 1, morphology_loss: 0.3}
attention: {<<: *all, state: window-attention, scoring: scaled-dot, beam: 4, lr: 0.005}
