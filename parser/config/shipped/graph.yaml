# `default` with the graph-based decoder: the baseline for a transition parser of the same size.
base: default
decoder: graph
head_loss: 0
