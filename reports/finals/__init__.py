"""The report on `final` runs: a paper's main table, and what goes with it."""
