"""The transition-based parser, as a head."""
