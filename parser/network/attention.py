"""One attention layer over the stack, the buffer or the finished words."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parser.config.schema import Config
from parser.network.items import Selection
from parser.network.positions import POSITIONS
from parser.network.scoring import SCORINGS
from parser.network.views import View

# Queries [S, query width] and their states, to contexts [S, width] and weights [S, N]
Attend = Callable[[Tensor, View], tuple[Tensor, Tensor]]


class Attention(nn.Module):
    def __init__(self, config: Config, token_width: int, structure: int) -> None:
        super().__init__()
        self.structure = structure
        self.positions = POSITIONS[config.positions](config, token_width)
        self.width = self.positions.width
        self.scoring = SCORINGS[config.scoring](config, self.width)
        self.query_norm = nn.LayerNorm(self.width)
        nn.init.constant_(self.query_norm.weight, self.scoring.query_gain())

    def bind(self, tokens: Tensor) -> Attend:
        values = self.positions(tokens)
        keys = self.scoring.prepare(values)

        def attend(query: Tensor, view: View) -> tuple[Tensor, Tensor]:
            if query.shape[1] < self.width:  # the norm's bias learns what to ask of concatenated positions
                query = F.pad(query, (0, self.width - query.shape[1]))
            selection = Selection(values, view, self.structure)
            scores = self.scoring(self.query_norm(query), keys, selection)
            scores = torch.where(selection.present, scores, torch.finfo(scores.dtype).min)
            weights = scores.softmax(-1) * selection.present  # all zero for an empty structure
            return selection.weighted_sum(weights, values), weights

        return attend
