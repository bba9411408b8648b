# Every option at the schema's default: a window model with affix and shape embeddings, untuned.
format: 1
