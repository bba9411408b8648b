"""Every combination of values."""

from search_spaces.strategies.strategy import Strategy


class Grid(Strategy):
    """Its cells are those that every strategy falls back on."""
