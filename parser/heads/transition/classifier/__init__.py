"""From token vectors and a parser state to a score for each action."""
