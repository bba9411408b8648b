"""What every way of giving tokens their context has in common."""

import numpy as np
from torch import Tensor, nn

from parser.config.options import Options
from parser.devices import on_device
from parser.encoder.word_table import WordTable


class Context(nn.Module):
    """No context, and the base of the others."""

    takes: type[Options] = Options

    def __init__(self, options: Options, width: int) -> None:
        super().__init__()
        self.width = width

    def encode(self, words: WordTable, sizes: np.ndarray) -> Tensor:
        """As `forward`. An encoder can override this to work once on each row of `words.table`."""
        return self(words.by_token(), on_device(sizes, words.table.device))

    def forward(self, x: Tensor, sizes: Tensor) -> Tensor:
        """[B, N, input width] to [B, N, width]. `sizes` [B] counts each sentence's tokens."""
        return x
