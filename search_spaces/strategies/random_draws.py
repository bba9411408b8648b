"""Independent draws."""

from search_spaces.strategies.strategy import Strategy


class RandomDraws(Strategy):
    """It ignores the scores, as a strategy does unless it says otherwise."""
