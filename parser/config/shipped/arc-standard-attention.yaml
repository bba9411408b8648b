# The wide window, with self-attention that is added to its features and normalised.
base: arc-standard-wide
self_attention: add-norm
