description: The space auto, over a frozen encoder. Name it with --set pretrained=NAME.
base: {base: default, pretrained_depth: 0.75}
include: auto
strategy: portfolio
fit_epochs: true
keep_weights: all
pruning: {by: schedule, grace: 0.4, keep: 0.75, after_trials: 4}
parameters:
  pretrained_use: [frozen]
  pretrained_depth: [0.67, 0.75, 0.92]
  pretrained_mix: [2, 4]
