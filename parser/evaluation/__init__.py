"""Scores of parses, their record over epochs, and which of them counts."""
