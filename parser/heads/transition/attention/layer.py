"""One attention layer over the stack, the buffer, the finished words or the sentence.

All that is linear is done once a token: the maps of queries and keys, and also the map that follows the
weighted sum, which is applied to the values instead. A state only compares, weighs and adds.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parser.heads.transition.attention.items import Items, Selection
from parser.heads.transition.attention.positions import POSITIONS, PositionOptions
from parser.heads.transition.attention.registered_scoring import build_scoring
from parser.heads.transition.attention.scoring import Scoring, ScoringOptions
from parser.heads.transition.systems.windows import STRUCTURE_NAMES
from parser.heads.transition.views import View
from parser.layers.basic import Projection


class AttentionOptions(PositionOptions, ScoringOptions, frozen=True):
    state: str
    positions: str
    attention_weights: str
    projection_dim: int


@dataclass(frozen=True)
class BoundAttention:
    """A layer bound to one batch. K is the width of mapped queries and keys."""

    structure: int
    scoring: Scoring | None  # None gives equal weights
    sigmoid: bool
    bias: Tensor  # [K], the part of the query that all states share
    keys: Items
    values: Items

    def __call__(self, query: Tensor | None, view: View) -> tuple[Tensor, Tensor]:
        """Weighted sums of the values, and the weights [S, N], which are zero for an empty structure."""
        selection = Selection(self.values, view, self.structure)
        present = selection.present
        if self.scoring is None:
            weights = present / present.sum(-1, keepdim=True).clamp(min=1)
        else:
            query = self.bias.expand(len(view), -1).contiguous() if query is None else query + self.bias
            scores = self.scoring(query, self.keys, selection)
            if self.sigmoid:  # shifted by the log of the count, so that the sum does not grow with it
                weights = (scores - present.sum(-1, keepdim=True).clamp(min=1).log()).sigmoid() * present
            else:
                weights = torch.where(present, scores, torch.finfo(scores.dtype).min).softmax(-1) * present
        return selection.weighted_sum(weights, self.values), weights


class Attention(nn.Module):
    def __init__(
        self, options: AttentionOptions, token_width: int, structure: int, query_width: int | None
    ) -> None:
        """With no `query_width`, the query is a learned vector."""
        super().__init__()
        self.structure, self.name = structure, STRUCTURE_NAMES[structure]
        self.sigmoid = options.attention_weights == "sigmoid"
        self.positions = POSITIONS[options.positions](options, token_width)
        self.width = options.projection_dim or self.positions.width

        def projection(width: int) -> nn.Module:
            return Projection(width, self.width) if options.projection_dim else nn.Identity()

        self.value = projection(self.positions.width)
        self.scoring = None if options.state == "average" else build_scoring(options, self.width)
        if self.scoring is None:
            return
        self.key = projection(self.positions.width)
        gain = self.scoring.query_gain()
        self.bias = nn.Parameter(torch.zeros(self.width if self.scoring.reads_query else 1))
        if query_width is not None:
            self.query = projection(query_width)
            self.gain = nn.Parameter(torch.full((options.projection_dim or query_width,), gain))
        elif self.scoring.reads_query:
            nn.init.normal_(self.bias, std=gain)

    def map_query(self, x: Tensor) -> Tensor:
        """The linear part of the way from a token or a context to a mapped query."""
        assert self.scoring is not None
        query = self.query(x) * self.gain
        if query.shape[-1] < self.width:  # the bias learns the query for concatenated positions
            query = F.pad(query, (0, self.width - query.shape[-1]))
        return self.scoring.map_query(query)

    def bind(self, tokens: Tensor, then: Callable[[Tensor], Tensor]) -> BoundAttention:
        """`then` is the linear map that the context is meant for."""
        items, scoring = self.positions(tokens), self.scoring
        values = items.mapped(self.value).mapped(then)
        if scoring is None:
            return BoundAttention(self.structure, None, False, tokens.new_zeros(0), values, values)
        keys = items.mapped(self.key).mapped(scoring.map_key)
        return BoundAttention(
            self.structure, scoring, self.sigmoid, scoring.map_bias(self.bias), keys, values
        )
