"""A user's own scoring function."""

from torch import Tensor

from parser.config.registry import REGISTERED
from parser.config.schema import Config
from parser.errors import InputError
from parser.network.items import Items, Selection
from parser.network.scoring import SCORINGS, Scoring


class RegisteredScoring(Scoring):
    def __init__(self, config: Config, width: int) -> None:
        super().__init__(config, width)
        self.name, self.module = config.scoring, REGISTERED["scoring"][config.scoring](width)

    def forward(self, query: Tensor, keys: Items, selection: Selection) -> Tensor:
        return selection.pairwise(self._score, query, keys)

    def _score(self, queries: Tensor, keys: Tensor) -> Tensor:
        scores = self.module(queries, keys)
        if scores.shape != keys.shape[:1]:
            raise InputError(
                f"The scoring `{self.name}` must return one score a pair, shape [{len(keys)}], "
                f"not {list(scores.shape)}."
            )
        return scores


def build_scoring(config: Config, width: int) -> Scoring:
    return SCORINGS.get(config.scoring, RegisteredScoring)(config, width)
