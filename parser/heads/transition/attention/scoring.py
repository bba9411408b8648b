"""Attention scoring functions. A query and a key have the same width, and entries of about size one.

Each is a linear map of the query, a linear map of the key, and a comparison. The maps run once a token,
so only the comparison is left for each state.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parser.config.options import Options
from parser.heads.transition.attention.items import Items, Selection
from parser.layers.basic import Projection


class ScoringOptions(Options, frozen=True):
    scoring: str
    scoring_dim: int


class Scoring(nn.Module):
    reads_query = True

    def __init__(self, options: ScoringOptions, width: int) -> None:
        super().__init__()
        self.width = width

    def query_gain(self) -> float:
        """The size that queries start at, chosen so that the softmax does not start saturated."""
        return 1.0

    def map_query(self, query: Tensor) -> Tensor:
        return query

    def map_bias(self, bias: Tensor) -> Tensor:
        """As `map_query`, for the part that all queries share. This one need not be linear."""
        return self.map_query(bias)

    def map_key(self, key: Tensor) -> Tensor:
        return key

    def forward(self, query: Tensor, keys: Items, selection: Selection) -> Tensor:
        """Scores [S, N] from mapped queries [S, K] and keys. Those of absent tokens are ignored."""
        raise NotImplementedError


class Dot(Scoring):
    """qᵀk"""

    def query_gain(self) -> float:
        return 0.5 / self.width**0.5

    def forward(self, query: Tensor, keys: Items, selection: Selection) -> Tensor:
        return selection.dot(query, keys)


class ScaledDot(Dot):
    """qᵀk / √d"""

    def query_gain(self) -> float:
        return 1.0

    def map_query(self, query: Tensor) -> Tensor:
        return query / self.width**0.5


class General(Dot):
    """qᵀWk"""

    def __init__(self, options: ScoringOptions, width: int) -> None:
        super().__init__(options, width)
        self.key = Projection(width, width)

    def map_key(self, key: Tensor) -> Tensor:
        return self.key(key)


class Biaffine(General):
    """qᵀWk + uᵀk, computed as one dot product of [q, 1] and [Wk, uᵀk]"""

    def __init__(self, options: ScoringOptions, width: int) -> None:
        super().__init__(options, width)
        self.key = Projection(width, width + 1)

    def map_query(self, query: Tensor) -> Tensor:
        return F.pad(query, (0, 1))

    def map_bias(self, bias: Tensor) -> Tensor:
        return F.pad(bias, (0, 1), value=1.0)


class Additive(Scoring):
    """Compares by vᵀ tanh(query + key)."""

    key: Projection
    vector: Tensor

    def map_key(self, key: Tensor) -> Tensor:
        return self.key(key)

    def forward(self, query: Tensor, keys: Items, selection: Selection) -> Tensor:
        return selection.pairwise(lambda q, k: (q + k).tanh_() @ self.vector, query, keys)


class Concat(Additive):
    """vᵀ tanh(Wq + Uk)"""

    def __init__(self, options: ScoringOptions, width: int) -> None:
        super().__init__(options, width)
        self.query = Projection(width, options.scoring_dim)
        self.key = Projection(width, options.scoring_dim)
        self.vector = nn.Parameter(torch.randn(options.scoring_dim) / options.scoring_dim**0.5)

    def map_query(self, query: Tensor) -> Tensor:
        return self.query(query)


class Learned(Additive):
    """v tanh(uᵀk + b). Without the scalar v, no weight could be more than e² times another."""

    reads_query = False

    def __init__(self, options: ScoringOptions, width: int) -> None:
        super().__init__(options, width)
        self.key = Projection(width, 1, size=0.25)
        self.vector = nn.Parameter(torch.full((1,), 4.0))


SCORINGS: dict[str, type[Scoring]] = {
    "dot": Dot,
    "scaled-dot": ScaledDot,
    "general": General,
    "concat": Concat,
    "biaffine": Biaffine,
    "learned": Learned,
}
