"""Further tasks for the encoder, which fill columns only on request. Each is one linear layer."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parser.data.batching import Batch
from parser.data.conllu.sentences import NO_TAG
from parser.data.lexicon import RESERVED, TAG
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

    def __init__(self, weight: float, features: int, width: int, bare_words: bool) -> None:
        """With `bare_words`, a word without features is learned too, if others in its sentence have some."""
        super().__init__()
        self.bare_words = bare_words
        self.weight, self.linear = weight, Linear(width, features)
        nn.init.constant_(self.linear.bias, FEATURE_BIAS)

    def loss(self, tokens: Tensor, batch: Batch) -> Tensor:
        trees = batch.trees
        has = torch.from_numpy(trees.morph_features[trees.bundles[batch.rows]]).to(
            tokens.device, tokens.dtype
        )
        described = has.amax(-1, keepdim=True)
        if self.bare_words:
            is_word = _beside(tokens, np.arange(has.shape[1]) < batch.lengths[:, None])
            described = described.amax(1, keepdim=True) * is_word[..., None]
        return self.weight * F.binary_cross_entropy_with_logits(
            self.linear(tokens), has, described, reduction="sum"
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
    return torch.from_numpy(indices).to(tokens.device, torch.long)


def _summed(scores: Tensor, targets: Tensor) -> Tensor:
    return F.cross_entropy(scores.flatten(0, 1), targets.flatten(), ignore_index=IGNORED, reduction="sum")
