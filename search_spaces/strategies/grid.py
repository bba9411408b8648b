"""Every combination of values."""

from search_spaces.strategies.strategy import Strategy


class Grid(Strategy):
    is_listed = True
