"""The network: embeddings, sentence encoder, state encoder and action scores."""
