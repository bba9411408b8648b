"""An encoder's input, in which the tokens of one word type can share a row."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from parser.devices import on_device
from parser.kernels.linear import Part
from parser.kernels.rows import row_sums


class WordTable(NamedTuple):
    table: Tensor  # [rows, width]
    rows: np.ndarray  # [B, N], each token's
    shared: bool = True  # if not, the table holds the tokens in their order
    learned: Part | None = None  # of the table, where the rest is frozen and needs no gradient

    @classmethod
    def of_tokens(cls, x: Tensor) -> "WordTable":
        """From [B, N, width]."""
        return cls(x.flatten(0, 1), np.arange(x.shape[0] * x.shape[1]).reshape(x.shape[:2]), shared=False)

    @classmethod
    def without_padding(cls, x: Tensor, sizes: np.ndarray) -> "WordTable":
        """From [B, N, width]. Padding reads the row of the token before it."""
        real = np.arange(x.shape[1]) < sizes[:, None]
        table = x.flatten(0, 1).index_select(0, torch.from_numpy(np.flatnonzero(real)))
        return cls(table, real.cumsum().reshape(real.shape) - 1)

    def by_token(self) -> Tensor:
        """[B, N, width]"""
        if not self.shared:
            return self.table.unflatten(0, self.rows.shape)
        return row_sums(self.table, on_device(self.rows[..., None], self.table.device))
