"""Further tasks for the encoder, by which `parse` can fill columns. Each is one linear layer."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parser.data.batching import Batch
from parser.data.conllu.sentences import NO_TAG, XPOS_FEATURE
from parser.data.lexicon import RESERVED, TAG
from parser.devices import on_device
from parser.heads.head import Encoded, Head
from parser.kernels.linear import Linear

IGNORED = -1  # also the root's head, and so that of padding
ARC_WIDTH = 64
FEATURE_BIAS = -3.0  # at the start: a word has few of all the features


class UposHead(Head):
    """Each word predicts its UPOS."""

    targets: Tensor

    def __init__(self, weight: float, tags: list[str], width: int) -> None:
        super().__init__()
        self.weight, self.linear = weight, Linear(width, RESERVED + len(tags))
        targets = [IGNORED] * RESERVED + [
            IGNORED if tag in NO_TAG else row for row, tag in enumerate(tags, RESERVED)
        ]
        self.register_buffer("targets", torch.tensor(targets), persistent=False)

    def loss(self, tokens: Tensor, batch: Batch) -> Tensor:
        tags = _beside(tokens, batch.trees.features[batch.rows, TAG])
        return self.weight * _summed(self.linear(tokens), self.targets[tags])


class ArcHead(Head):
    """Each word picks its head among the tokens of its sentence."""

    def __init__(self, weight: float, width: int) -> None:
        super().__init__()
        self.weight, self.linear = weight, Linear(width, 2 * ARC_WIDTH)

    def loss(self, tokens: Tensor, batch: Batch) -> Tensor:
        heads = _beside(tokens, batch.trees.heads[batch.rows])
        return self.weight * _summed(self._scores(tokens, batch.lengths), heads)

    def head_probabilities(self, encoded: Encoded) -> np.ndarray:
        return self._scores(encoded.tokens, encoded.lengths).softmax(-1).cpu().numpy()

    def _scores(self, tokens: Tensor, lengths: np.ndarray) -> Tensor:
        as_dependent, as_head = self.linear(tokens).chunk(2, dim=-1)
        roots = _beside(tokens, lengths)[:, None, None]
        is_padding = torch.arange(tokens.shape[1], device=tokens.device) > roots
        return (as_dependent @ as_head.mT * ARC_WIDTH**-0.5).masked_fill(is_padding, -torch.inf)


class MorphologyHead(Head):
    """Each word says yes or no to each known feature. An XPOS counts as one."""

    def __init__(self, weight: float, features: list[str], width: int) -> None:
        super().__init__()
        self.columns = [0 if feature.startswith(XPOS_FEATURE) else 1 for feature in features]
        self.weight, self.linear = weight, Linear(width, len(features))
        nn.init.constant_(self.linear.bias, FEATURE_BIAS)

    def loss(self, tokens: Tensor, batch: Batch) -> Tensor:
        """A word is asked only about the columns that its sentence has."""
        trees = batch.trees
        answers = trees.morph_features[trees.bundles[batch.rows]]  # [B, N, features]
        is_asked = trees.has_morphology[batch.rows][..., self.columns]
        targets, weights = (on_device(own, tokens.device, tokens.dtype) for own in (answers, is_asked))
        return self.weight * F.binary_cross_entropy_with_logits(
            self.linear(tokens), targets, weights, reduction="sum"
        )


class LemmaHead(Head):
    """Each word picks the rule that makes its lemma."""

    def __init__(self, weight: float, rules: int, width: int) -> None:
        super().__init__()
        self.weight, self.linear = weight, Linear(width, rules)

    def loss(self, tokens: Tensor, batch: Batch) -> Tensor:
        return self.weight * _summed(
            self.linear(tokens), _beside(tokens, batch.trees.lemma_rules[batch.rows])
        )


def _beside(tokens: Tensor, indices: np.ndarray) -> Tensor:
    return on_device(indices, tokens.device, torch.long)


def _summed(scores: Tensor, targets: Tensor) -> Tensor:
    return F.cross_entropy(scores.flatten(0, 1), targets.flatten(), ignore_index=IGNORED, reduction="sum")
