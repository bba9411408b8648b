"""What every sentence encoder is."""

import numpy as np
import torch
from torch import Tensor, nn

from parser.config.schema import Config
from parser.network.words import Words


class Encoder(nn.Module):
    """No encoder, and the base of the others."""

    def __init__(self, config: Config, width: int) -> None:
        super().__init__()
        self.width = width

    def encode(self, words: Words, sizes: np.ndarray) -> Tensor:
        """As `forward`. An encoder can override this to work once on each row of `words.table`."""
        return self(words.by_token(), torch.from_numpy(sizes).to(words.table.device))

    def forward(self, x: Tensor, sizes: Tensor) -> Tensor:
        """[B, N, input width] to [B, N, width]. `sizes` [B] counts each sentence's tokens."""
        return x
