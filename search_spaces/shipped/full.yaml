description: All the options of the other spaces together, with the losses and exploration.
base: basic
trials: 200
random_trials: 30
include: [encoders, positions, capacity, regularization, attention]
parameters:
  attention_weights: [softmax, sigmoid]
  loss: [cross-entropy, margin]
  min_violations: [0, 50]
  exploration: [true, false]
  exploration_probability: [0.05, 0.1, 0.2]
  schedule: [linear, cosine, constant]
