"""Pretrained encoders from Hugging Face, which the extra `[transformers]` brings."""
