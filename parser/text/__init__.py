"""From plain text to sentences."""
