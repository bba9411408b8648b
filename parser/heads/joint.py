"""A transition-based and a graph-based parser on one encoder, decoded together."""

from typing import Any

import torch
from torch import Tensor

from parser.data.batching import Batch
from parser.data.conllu.sentences import Annotation
from parser.decoding.votes import Votes
from parser.heads.graph import GraphHead
from parser.heads.head import Decoder, Encoded
from parser.heads.transition.head import TransitionHead

# The transition parser's share of each word's vote. From a half on, it could never be outvoted.
SHARE = 0.3


class JointHead(Decoder):
    shows_arcs = True

    def __init__(self, transition: TransitionHead, graph: GraphHead) -> None:
        super().__init__()
        self.transition, self.graph, self.attends = transition, graph, transition.attends

    def loss(self, tokens: Tensor, batch: Batch) -> Tensor:
        return torch.cat([self.transition.loss(tokens, batch), self.graph.loss(tokens, batch)])

    def votes(self, encoded: Encoded, with_path: bool = False) -> Votes:
        tree = self.transition.votes(encoded, with_path)
        joint = self.graph.votes(encoded, rival=SHARE * tree.arcs)
        share = (SHARE * (tree.heads == joint.heads)).astype(joint.relations.dtype)[..., None]
        return joint._replace(
            relations=share * tree.relations + (1 - share) * joint.relations, path=tree.path
        )

    def attention_measures(self, encoded: Encoded) -> dict[str, float]:
        return self.transition.attention_measures(encoded)

    def explain(self, encoded: Encoded) -> tuple[Annotation, list[dict[str, Any]]]:
        """The steps lead to the transition parser's own tree."""
        return self.transition.explain(encoded)
