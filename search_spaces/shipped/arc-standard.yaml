description: The tagger and arc-standard family, with SWAP, the window, self-attention, the beam and error states.
base: arc-standard-wide
trials: 40
random_trials: 10
parameters:
  swap: [true, false]
  window_stack: {low: 2, high: 4}
  window_buffer: {low: 1, high: 5}
  window_parents: {low: 0, high: 3}
  window_children: {low: 1, high: 3}
  window_grandchildren: [false, true]
  self_attention: [none, concat, add-norm]
  self_attention_heads: [2, 4]
  beam: [1, 2, 4]
  error_states: [false, true]
  mlp_dropout: {low: 0.05, high: 0.4}
  embedding_dropout: {low: 0.05, high: 0.4}
  lr: {low: 1e-3, high: 1e-2, log: true}
