"""The graph-based parser: biaffine scores of arcs and relations, and a maximum spanning tree."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from parser.data.batching import Batch
from parser.decoding.spanning_tree import best_trees
from parser.decoding.votes import Labels, Votes
from parser.devices import on_device
from parser.heads.head import Decoder, Encoded
from parser.kernels.linear import Linear
from parser.layers.basic import ACTIVATIONS, Dropout, Projection
from parser.layers.extra import TokenLayerOptions, token_layers
from parser.layers.mlp import activated

IGNORED = -1  # the head and the label of the root, of padding, and of a word that lacks them
EXCLUDED = -1e9
DISTANCES = (1, 2, 3, 4, 5, 7, 10, 15, 22, 32)  # from each of these on, arcs to one side share a score


class GraphOptions(TokenLayerOptions, frozen=True):
    arc_dim: int
    relation_dim: int
    mlp_activation: str
    mlp_dropout: float
    mlp_norm: bool


class GraphHead(Decoder):
    shows_arcs = True
    distances: Tensor

    def __init__(self, options: GraphOptions, labels: Labels, width: int) -> None:
        super().__init__()
        self.labels, arc, relation = labels, options.arc_dim, options.relation_dim
        self.options, self.widths = options, [arc, arc, relation, relation]
        self.before, width = token_layers(options, width)
        self.first = Linear(width, sum(self.widths))
        self.activation, self.dropout = ACTIVATIONS[options.mlp_activation](), Dropout(options.mlp_dropout)
        # From a dependent: the weights for its head's vector, and a score for each distance or relation
        self.arc = Projection(arc, arc + 2 * len(DISTANCES) + 2, bias=True)
        self.relation = Projection(relation, len(labels.deprels) * (relation + 1), bias=True)
        self.register_buffer("distances", torch.tensor(DISTANCES), persistent=False)

    def loss(self, tokens: Tensor, batch: Batch) -> Tensor:
        """[B * N]: the cross-entropy of each word's head, and of its relation to that head."""
        heads, labels = (
            on_device(gold[batch.rows], tokens.device, torch.long)
            for gold in (batch.trees.heads, batch.trees.labels)
        )
        roles, roots = self._roles(tokens), _roots(tokens, batch.lengths)
        arcs, relations = self._arcs(roles, roots), self._relations(roles, roots, heads.clamp(min=0))
        return _cross_entropy(arcs, heads) + _cross_entropy(relations, labels.where(heads >= 0, IGNORED))

    @torch.no_grad()
    def votes(self, encoded: Encoded, with_path: bool = False, rival: np.ndarray | None = None) -> Votes:
        """A `rival` is another parser's share of the votes on arcs, [B, N, N]. This one has the rest."""
        roles, roots = self._roles(encoded.tokens), _roots(encoded.tokens, encoded.lengths)
        scores = self._arcs(roles, roots)
        arcs = scores.softmax(-1).cpu().numpy()
        if rival is not None:
            arcs = rival + (1 - rival.sum(-1, keepdims=True)) * arcs
        heads = best_trees(scores.cpu().numpy() if rival is None else arcs, encoded.lengths)
        relations = self._relations(roles, roots, on_device(heads, roots.device))
        return Votes(self.labels, encoded.lengths, heads, arcs, relations.softmax(-1).cpu().numpy())

    def _roles(self, tokens: Tensor) -> list[Tensor]:
        """Each token as an arc's dependent and head, and as a relation's."""
        parts = self.first(self.before(tokens).flatten(0, 1)).split_with_sizes(self.widths, dim=1)
        layer = self.options.mlp_norm, self.options.mlp_activation, self.activation, self.dropout
        return [activated(part.contiguous(), *layer).unflatten(0, tokens.shape[:2]) for part in parts]

    def _arcs(self, roles: list[Tensor], roots: Tensor) -> Tensor:
        """[B, dependent, head]"""
        dependents, heads = self.arc(roles[0]), roles[1]
        width, positions = heads.shape[2], torch.arange(heads.shape[1], device=heads.device)
        offsets = positions - positions[:, None]
        ranges = torch.bucketize(offsets.abs(), self.distances, right=True) + (offsets > 0) * len(DISTANCES)
        ranges = torch.where(positions == roots[..., None], 2 * len(DISTANCES) + 1, ranges)
        by_distance = dependents[..., width:].gather(2, ranges)
        scores = torch.baddbmm(by_distance, dependents[..., :width], heads.mT, alpha=width**-0.5)
        return scores.masked_fill((positions > roots[..., None]) | (offsets == 0), EXCLUDED)

    def _relations(self, roles: list[Tensor], roots: Tensor, heads: Tensor) -> Tensor:
        """[B, N, labels], for each word's arc from these heads."""
        width = roles[3].shape[2]
        of_heads = roles[3].gather(1, heads[..., None].expand(-1, -1, width)) * width**-0.5
        weights = self.relation(roles[2]).unflatten(2, (-1, width + 1))
        scores = (weights * F.pad(of_heads, (0, 1), value=1.0)[:, :, None]).sum(-1)
        is_for_root = torch.arange(scores.shape[2], device=scores.device) < self.labels.roots
        return scores.masked_fill((heads == roots)[..., None] != is_for_root, EXCLUDED)


def _roots(tokens: Tensor, lengths: np.ndarray) -> Tensor:
    """[B, 1]"""
    return on_device(lengths, tokens.device, torch.long)[:, None]


def _cross_entropy(scores: Tensor, targets: Tensor) -> Tensor:
    return F.cross_entropy(scores.flatten(0, 1), targets.flatten(), ignore_index=IGNORED, reduction="none")
