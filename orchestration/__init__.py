"""Sweeps and final runs: what to train, where, and what came of it."""
