"""Sweeps: the Ray trainable, the ledger of trials, and its view in MLflow."""
