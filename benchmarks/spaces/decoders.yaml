description: The transition-based and the graph-based decoder, on one size of encoder.
base: default
strategy: grid
seeds: 3
parameters:
  decoder: [transition, graph]
