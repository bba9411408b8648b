"""Attention scoring functions. A query and a key have the same width, and entries of about size one."""

import torch
from torch import Tensor, nn

from parser.config.schema import Config
from parser.network.items import Items, Selection


class Scoring(nn.Module):
    def __init__(self, config: Config, width: int) -> None:
        super().__init__()
        self.width = width

    def query_gain(self) -> float:
        """The size that queries start at, chosen so that the softmax does not start saturated."""
        return 1.0

    def prepare(self, keys: Items) -> Items:
        """The work on keys that is done once a batch."""
        return keys

    def forward(self, query: Tensor, keys: Items, selection: Selection) -> Tensor:
        """Scores [S, N] for queries [S, width]. Those of absent tokens are ignored."""
        raise NotImplementedError


class Dot(Scoring):
    """qᵀk"""

    def query_gain(self) -> float:
        return 0.5 / self.width**0.5

    def forward(self, query: Tensor, keys: Items, selection: Selection) -> Tensor:
        return selection.dot(query, keys)


class ScaledDot(Scoring):
    """qᵀk / √d"""

    def forward(self, query: Tensor, keys: Items, selection: Selection) -> Tensor:
        return selection.dot(query, keys) / self.width**0.5


class General(Dot):
    """qᵀWk"""

    def __init__(self, config: Config, width: int) -> None:
        super().__init__(config, width)
        self.key = nn.Linear(width, width, bias=False)

    def prepare(self, keys: Items) -> Items:
        return keys.mapped(self.key.weight)


class Biaffine(Dot):
    """qᵀWk + uᵀk, computed as one dot product of [q, 1] and [Wk, uᵀk]"""

    def __init__(self, config: Config, width: int) -> None:
        super().__init__(config, width)
        self.key = nn.Linear(width, width + 1, bias=False)

    def prepare(self, keys: Items) -> Items:
        return keys.mapped(self.key.weight)

    def forward(self, query: Tensor, keys: Items, selection: Selection) -> Tensor:
        return selection.dot(nn.functional.pad(query, (0, 1), value=1.0), keys)


class Concat(Scoring):
    """vᵀ tanh(Wq + Uk)"""

    def __init__(self, config: Config, width: int) -> None:
        super().__init__(config, width)
        self.query = nn.Linear(width, config.scoring_dim, bias=False)
        self.key = nn.Linear(width, config.scoring_dim, bias=False)
        self.vector = nn.Parameter(torch.randn(config.scoring_dim) / config.scoring_dim**0.5)

    def prepare(self, keys: Items) -> Items:
        return keys.mapped(self.key.weight)

    def forward(self, query: Tensor, keys: Items, selection: Selection) -> Tensor:
        return selection.pairwise(lambda q, k: (q + k).tanh_() @ self.vector, self.query(query), keys)


SCORINGS: dict[str, type[Scoring]] = {
    "dot": Dot,
    "scaled-dot": ScaledDot,
    "general": General,
    "concat": Concat,
    "biaffine": Biaffine,
}
