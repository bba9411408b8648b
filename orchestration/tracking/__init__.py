"""The MLflow view. It reads the store and never writes to it. The only place that imports MLflow."""
