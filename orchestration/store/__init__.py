"""The ledgers, and the folders that hold them. It knows nothing of Ray or MLflow."""
