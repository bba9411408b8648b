"""Further tasks for the encoder, which only training uses."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parser.config.schema import Config
from parser.data.corpus import EncodedTrees
from parser.data.lexicon import RESERVED, TAG, Lexicon
from parser.data.sentences import NO_TAG
from parser.kernels.linear import Linear

IGNORED = -1  # also the root's head, and so that of padding
ARC_WIDTH = 64
TRAIT_BIAS = -3.0  # at the start: a word has few of all the traits


class Auxiliary(nn.Module):
    """Each word predicts its UPOS and its traits, and picks its head among the tokens of its sentence."""

    targets: Tensor

    def __init__(self, config: Config, lexicon: Lexicon, width: int) -> None:
        super().__init__()
        self.upos_weight, self.head_weight = config.upos_loss * (config.tags != "gold"), config.head_loss
        self.upos = Linear(width, lexicon.rows("tags")) if self.upos_weight else None
        self.arcs = Linear(width, 2 * ARC_WIDTH) if self.head_weight else None
        self.trait_weight, self.traits = config.morphology_loss, None
        if self.trait_weight and lexicon.entries["traits"]:
            self.traits = Linear(width, len(lexicon.entries["traits"]))
            nn.init.constant_(self.traits.bias, TRAIT_BIAS)
        tags = enumerate(lexicon.entries.get("tags", ()), RESERVED)
        targets = [IGNORED] * RESERVED + [IGNORED if tag in NO_TAG else row for row, tag in tags]
        self.register_buffer("targets", torch.tensor(targets), persistent=False)

    def forward(self, tokens: Tensor, trees: EncodedTrees, rows: np.ndarray) -> Tensor:
        """The weighted sum of the losses, from tokens [B, N, width] and their rows [B, N] in the trees."""
        gold = torch.from_numpy(np.stack([trees.features[rows, TAG], trees.heads[rows]]))
        tags, heads = gold.to(tokens.device, torch.long)
        loss = tokens.new_zeros(())
        if self.upos:
            loss = loss + self.upos_weight * _summed(self.upos(tokens), self.targets[tags])
        if self.arcs:
            as_dependent, as_head = self.arcs(tokens).chunk(2, dim=-1)
            roots = (heads != IGNORED).sum(1)[:, None, None]
            is_padding = torch.arange(tokens.shape[1], device=tokens.device) > roots
            scores = (as_dependent @ as_head.mT * ARC_WIDTH**-0.5).masked_fill(is_padding, -torch.inf)
            loss = loss + self.head_weight * _summed(scores, heads)
        if self.traits:
            has = torch.from_numpy(trees.traits[trees.bundles[rows]]).to(tokens.device, tokens.dtype)
            described = has.amax(-1, keepdim=True)
            each = F.binary_cross_entropy_with_logits(self.traits(tokens), has, described, reduction="sum")
            loss = loss + self.trait_weight * each
        return loss


def _summed(scores: Tensor, targets: Tensor) -> Tensor:
    return F.cross_entropy(scores.flatten(0, 1), targets.flatten(), ignore_index=IGNORED, reduction="sum")
