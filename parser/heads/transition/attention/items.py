"""The keys and values of attention, kept as a token part and a position part.

A token's position in the stack or buffer changes at every step, so there is an item for each pair of token
and position: `(tokens[i] + positions[p]) * scales[i, p]`. Linear maps, dot products and weighted sums all
work on the two parts separately. So each token is projected once a batch, and the pairs are seldom built.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional as F

from parser.heads.transition.systems.windows import ABSENT
from parser.heads.transition.views import View


@dataclass(frozen=True)
class Items:
    tokens: Tensor  # [B, N, width]
    positions: Tensor | None = None  # [P, width]; later positions share the last row
    scales: Tensor | None = None  # [B, N, P], which is how layer norm is applied

    def mapped(self, linear: Callable[[Tensor], Tensor]) -> "Items":
        """The items under a linear map without bias."""
        positions = None if self.positions is None else linear(self.positions)
        return replace(self, tokens=linear(self.tokens), positions=positions)


class Selection:
    """The items that one structure, such as the stack, holds in each of S states."""

    def __init__(self, items: Items, view: View, structure: int) -> None:
        assert view.positions is not None
        held = view.positions[:, structure].long()  # [S, N]
        self.view = view
        self.present = held != ABSENT
        self.positions = None if items.positions is None else (held - 1).clamp_(0, len(items.positions) - 1)
        self.scales = None
        if items.scales is not None:
            words = torch.arange(held.shape[1], device=held.device)
            self.scales = items.scales[view.sentences[:, None], words, self.positions]

    def dot(self, query: Tensor, items: Items) -> Tensor:
        """[S, N]: each state's query [S, width] times each of its items."""
        products = self.view.by_state(self.view.by_sentence(query) @ items.tokens.mT)
        if items.positions is not None and self.positions is not None:
            products = products + F.linear(query, items.positions).gather(1, self.positions)
        return products if self.scales is None else products * self.scales

    def weighted_sum(self, weights: Tensor, items: Items) -> Tensor:
        """[S, width], from weights [S, N] that are zero for absent tokens."""
        if self.scales is not None:
            weights = weights * self.scales
        total = self.view.by_state(self.view.by_sentence(weights) @ items.tokens)
        if items.positions is None or self.positions is None:
            return total
        by_position = weights.new_zeros(len(weights), len(items.positions))
        return torch.addmm(total, by_position.scatter_add(1, self.positions, weights), items.positions)

    def pairwise(self, score: Callable[[Tensor, Tensor], Tensor], query: Tensor, items: Items) -> Tensor:
        """[S, N], from a function of (queries, items), each [pairs, width], run on present items alone."""
        cells, states, tokens = self._pairs
        keys = items.tokens.flatten(0, 1).index_select(0, tokens)
        if items.positions is not None and self.positions is not None:
            keys = keys + items.positions.index_select(0, self.positions.take(cells))
        if self.scales is not None:
            keys = keys * self.scales.take(cells)[:, None]
        scores = score(query.index_select(0, states), keys)
        return scores.new_zeros(self.present.numel()).index_copy(0, cells, scores).view_as(self.present)

    @cached_property
    def _pairs(self) -> tuple[Tensor, Tensor, Tensor]:
        """For each present item: its cell in [S, N], its state, and its token in [B, N]."""
        states, words = self.present.nonzero(as_tuple=True)
        width = self.present.shape[1]
        return (
            words.add(states, alpha=width),
            states,
            words.add(self.view.sentences.take(states), alpha=width),
        )
