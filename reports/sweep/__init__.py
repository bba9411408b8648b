"""A sweep's report: its answer, its tables and its figures."""
