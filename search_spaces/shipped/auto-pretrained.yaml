description: The space auto, over a frozen encoder. Name it with --set pretrained=NAME.
base: {base: default, pretrained_depth: 0.75}
include: auto
strategy: portfolio
keep_weights: all
parameters:
  pretrained_use: [frozen]
  pretrained_depth: [0.67, 0.75, 0.92]
  pretrained_mix: [2, 4]
