"""Numbers, and no drawing: differences, verdicts, effects and kinds of error."""
