"""A word's vector from its characters, computed once for each spelling in a batch."""

import numpy as np
import torch
from torch import Tensor, nn

from parser.data.lexicon import CHARACTERS, NO_CHARACTER, Lexicon
from parser.devices import on_device
from parser.encoder.context import BiLSTM
from parser.encoder.context.bilstm import LSTMOptions
from parser.encoder.word_table import WordTable
from parser.kernels.linear import linear
from parser.kernels.rows import distinct_rows, row_sums

EMBEDDING_WIDTH = 32
CONVOLUTION_WIDTH = 5
SHORT = 6  # characters; longer words are padded in a group of their own


class Characters(nn.Module):
    """The base of both kinds."""

    def __init__(self, width: int, lexicon: Lexicon) -> None:
        super().__init__()
        self.width = width
        self.table = nn.Parameter(torch.randn(lexicon.rows("characters"), EMBEDDING_WIDTH) * 0.5)

    def forward(self, features: np.ndarray) -> Tensor:
        """[words, FEATURES] to [words, width]."""
        firsts, spelling = distinct_rows(np.ascontiguousarray(features[:, CHARACTERS]))
        spelled = features[firsts, CHARACTERS].astype(np.int64)
        sizes = (spelled != NO_CHARACTER).sum(1, dtype=np.int32)
        groups = [group for group in map(np.flatnonzero, (sizes <= SHORT, sizes > SHORT)) if len(group)]
        parts = [self.encode(spelled[group, : sizes[group].max()], sizes[group]) for group in groups]
        order = np.argsort(np.concatenate(groups))[spelling]
        return row_sums(torch.cat(parts), self._on_device(order[:, None]))

    def encode(self, spelled: np.ndarray, sizes: np.ndarray) -> Tensor:
        """[words, longest] to [words, width]."""
        raise NotImplementedError

    def _on_device(self, rows: np.ndarray) -> Tensor:
        return on_device(rows, self.table.device)


class Recurrent(Characters):
    """The last states of a BiLSTM."""

    def __init__(self, width: int, lexicon: Lexicon) -> None:
        super().__init__(width, lexicon)
        self.lstm = BiLSTM(LSTMOptions(lstm_layers=1, lstm_dim=-(-self.width // 2)), EMBEDDING_WIDTH)
        self.width = self.lstm.width

    def encode(self, spelled: np.ndarray, sizes: np.ndarray) -> Tensor:
        halves = self.lstm.encode(WordTable(self.table, spelled), sizes).reshape(-1, self.width // 2)
        starts = np.arange(len(spelled)) * spelled.shape[1]
        ends = np.stack([2 * (starts + sizes - 1), 2 * starts + 1], axis=1)
        return row_sums(halves, self._on_device(ends[..., None])).flatten(1)


class Convolution(Characters):
    """The largest response of each filter. A filter is applied to the alphabet, and its parts are summed."""

    def __init__(self, width: int, lexicon: Lexicon) -> None:
        super().__init__(width, lexicon)
        self.filters = nn.Parameter(torch.randn(CONVOLUTION_WIDTH * self.width, EMBEDDING_WIDTH) * 0.1)
        self.bias = nn.Parameter(torch.zeros(self.width))

    def encode(self, spelled: np.ndarray, sizes: np.ndarray) -> Tensor:
        responses = linear(self.table * 0.3, self.filters).view(-1, self.width)
        padded = np.pad(spelled, ((0, 0), (CONVOLUTION_WIDTH // 2,) * 2), constant_values=NO_CHARACTER)
        centres = np.minimum(np.arange(spelled.shape[1]), sizes[:, None] - 1)  # padding repeats the last
        offsets = np.arange(CONVOLUTION_WIDTH)
        windows = padded[np.arange(len(spelled))[:, None, None], centres[..., None] + offsets]
        found = row_sums(responses, self._on_device(windows * CONVOLUTION_WIDTH + offsets))
        strongest = nn.functional.max_pool2d(found.mT[..., None], (spelled.shape[1], 1)).flatten(1)
        return (strongest + self.bias).tanh()


CHARACTER_ENCODERS: dict[str, type[Characters]] = {"lstm": Recurrent, "convolution": Convolution}
