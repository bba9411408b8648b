"""An encoder with heads: made, saved, loaded and applied."""
