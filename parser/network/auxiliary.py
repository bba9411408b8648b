"""Further tasks for the encoder, which only training uses."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parser.config.schema import Config
from parser.data.lexicon import RESERVED, Lexicon
from parser.data.sentences import NO_TAG
from parser.kernels.linear import Linear

IGNORED = -1  # also the root's head, and so that of padding
ARC_WIDTH = 64


class Auxiliary(nn.Module):
    """Each word predicts its UPOS, and picks its head among the tokens of its sentence."""

    targets: Tensor

    def __init__(self, config: Config, lexicon: Lexicon, width: int) -> None:
        super().__init__()
        self.upos_weight, self.head_weight = config.upos_loss * (config.tags != "gold"), config.head_loss
        self.upos = Linear(width, lexicon.rows("tags")) if self.upos_weight else None
        self.arcs = Linear(width, 2 * ARC_WIDTH) if self.head_weight else None
        tags = enumerate(lexicon.entries.get("tags", ()), RESERVED)
        targets = [IGNORED] * RESERVED + [IGNORED if tag in NO_TAG else row for row, tag in tags]
        self.register_buffer("targets", torch.tensor(targets), persistent=False)

    def forward(self, tokens: Tensor, tags: Tensor, heads: Tensor) -> Tensor:
        """The weighted sum of the losses, from tokens [B, N, width] and their gold tags and heads [B, N]."""
        loss = tokens.new_zeros(())
        if self.upos:
            loss = loss + self.upos_weight * _summed(self.upos(tokens), self.targets[tags])
        if self.arcs:
            as_dependent, as_head = self.arcs(tokens).chunk(2, dim=-1)
            roots = (heads != IGNORED).sum(1)[:, None, None]
            is_padding = torch.arange(tokens.shape[1], device=tokens.device) > roots
            scores = (as_dependent @ as_head.mT * ARC_WIDTH**-0.5).masked_fill(is_padding, -torch.inf)
            loss = loss + self.head_weight * _summed(scores, heads)
        return loss


def _summed(scores: Tensor, targets: Tensor) -> Tensor:
    return F.cross_entropy(scores.flatten(0, 1), targets.flatten(), ignore_index=IGNORED, reduction="sum")
