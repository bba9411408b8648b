"""The space format, its translation to Optuna, and the shipped spaces."""
