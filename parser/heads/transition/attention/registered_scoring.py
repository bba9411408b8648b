"""A user's own scoring function."""

from torch import Tensor

from parser.config.registry import REGISTERED
from parser.errors import InputError
from parser.heads.transition.attention.items import Items, Selection
from parser.heads.transition.attention.scoring import SCORINGS, Scoring, ScoringOptions


class RegisteredScoring(Scoring):
    def __init__(self, options: ScoringOptions, width: int) -> None:
        super().__init__(options, width)
        self.name, self.module = options.scoring, REGISTERED["scoring"][options.scoring](width)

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


def build_scoring(options: ScoringOptions, width: int) -> Scoring:
    return SCORINGS.get(options.scoring, RegisteredScoring)(options, width)
