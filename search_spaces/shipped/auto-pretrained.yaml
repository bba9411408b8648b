description: The space auto, over a frozen encoder of 12 layers. Name it with --set pretrained=NAME.
base: {base: default, pretrained_depth: 9}
include: auto
strategy: portfolio
fit_epochs: true
keep_weights: all
pruning: {by: schedule, grace: 0.4, keep: 0.75, after_trials: 4}
parameters:
  pretrained_use: [frozen]
  frozen_grafting: [true]
  pretrained_depth: [8, 9, 11]
  pretrained_mix: [2, 4]
