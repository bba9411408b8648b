"""Pages and pictures of a parse, step by step."""
