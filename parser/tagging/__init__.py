"""The part-of-speech tagger that a parser with `tags: predicted` holds."""
