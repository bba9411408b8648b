description: The BiLSTM against Transformers, and each state encoder on tokens that have no context.
base: basic
strategy: one-factor
parameters:
  encoder: [bilstm, transformer, feed-forward, none]
  transformer_layers: [1, 4, 8, 12]
  transformer_heads: [3, 6, 12]
  feed_forward_dim: [128, 256, 512]
  state:
    choices: [window, universal, stack-buffer, finished, sentence]
    when: {encoder: [feed-forward, none]}
