"""Words in, one vector a token out."""
