"""The ways to choose a space's trials, one file each behind one interface."""

from search_spaces.space import Space
from search_spaces.strategies.grid import Grid
from search_spaces.strategies.local import Local
from search_spaces.strategies.one_factor import OneFactor
from search_spaces.strategies.portfolio import Portfolio
from search_spaces.strategies.random_draws import RandomDraws
from search_spaces.strategies.strategy import Strategy
from search_spaces.strategies.tpe import TPE

STRATEGIES: dict[str, type[Strategy]] = {
    "local": Local,
    "tpe": TPE,
    "portfolio": Portfolio,
    "random": RandomDraws,
    "grid": Grid,
    "one-factor": OneFactor,
}


def strategy_of(space: Space) -> Strategy:
    return STRATEGIES[space.strategy](space)
