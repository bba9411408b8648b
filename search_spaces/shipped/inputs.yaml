description: The decoder, characters, further losses, grafting, averaging, and the dropouts and decay that go with them.
trials: 40
parameters:
  decoder: [transition, graph, both]
  characters: [none, convolution, lstm]
  character_dim: [32, 64, 128]
  upos_loss: [0, 0.3, 0.7, 1.5]
  head_loss: [0, 0.3, 0.7, 1]
  morphology_loss: [0, 0.03, 0.3]
  grafting: [0, 0.2, 0.45, 0.7]
  averaging: [0, 2, 10]
  lstm_layers: [2, 3]
  lstm_residual: [false, true]
  variational_dropout: [false, true]
  token_dropout: {low: 0, high: 0.35}
  affix_dropout: {low: 0, high: 0.45}
  encoder_dropout: {low: 0, high: 0.45}
  epoch_decay: {low: 0.02, high: 0.4, log: true}
