"""The trainer and the parser. Runs without Ray, Optuna and MLflow."""
