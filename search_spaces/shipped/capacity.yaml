description: MLP shapes, LSTM depth and width, and extra MLPs before and after the state encoder.
base: basic
set: {schedule: inverse-sqrt, averaging: 10}  # so that poor trials can be paused
trials: 40
parameters:
  mlp_layers: [[100], [200], [256], [512], [100, 100], [100, 100, 100], [256, 512], [512, 256]]
  lstm_layers: [1, 2, 3]
  lstm_dim: [125, 128, 256]
  pre_mlp: [none, plain, residual]
  pre_mlp_activation: [relu, tanh]
  post_mlp: [none, plain, residual]
  post_mlp_activation: [relu, tanh]
