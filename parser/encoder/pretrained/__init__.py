"""Pretrained encoders from Hugging Face."""
