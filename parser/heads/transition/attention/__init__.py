"""Attention over the stack, the buffer, the finished words or the sentence."""
