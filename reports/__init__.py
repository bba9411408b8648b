"""Plain tables and traces in, figures out."""
