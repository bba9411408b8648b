# A window model with affix and shape embeddings. It needs no vectors, and uses them if given.
format: 1
