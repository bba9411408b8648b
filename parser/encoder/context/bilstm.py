"""The bidirectional LSTM."""

from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn

from parser.config.options import Options
from parser.encoder.context.base import Context
from parser.encoder.word_table import WordTable
from parser.kernels.backend import is_compiled
from parser.kernels.linear import linear
from parser.kernels.lstm import recur
from parser.layers.basic import Dropout, SentenceDropout


class LSTMOptions(Options, frozen=True):
    lstm_layers: int
    lstm_dim: int
    lstm_dropout: float = 0.0
    lstm_residual: bool = False
    variational_dropout: bool = False


class BiLSTM(Context):
    takes = LSTMOptions

    def __init__(self, options: LSTMOptions, input_width: int) -> None:
        super().__init__(options, 2 * options.lstm_dim)
        widths = [input_width] + [self.width] * (options.lstm_layers - 1)
        self.forwards = nn.ModuleList(_lstm(width, options.lstm_dim) for width in widths)
        self.backwards = nn.ModuleList(_lstm(width, options.lstm_dim) for width in widths)
        self.residual = options.lstm_residual
        self.dropout = (SentenceDropout if options.variational_dropout else Dropout)(options.lstm_dropout)

    def encode(self, words: WordTable, sizes: np.ndarray) -> Tensor:
        if not is_compiled(words.table):
            return super().encode(words, sizes)
        x = None
        for pair in zip(self.forwards, self.backwards, strict=True):
            if x is not None:  # training batches have too little padding to repay the copy
                words = (
                    WordTable.of_tokens(self.dropout(x))
                    if self.training
                    else WordTable.without_padding(x, sizes)
                )
            inputs, recurrent, *biases = zip(*(lstm.parameters() for lstm in pair), strict=True)
            bias = torch.cat([*map(torch.add, *biases)])
            gates = linear(words.table, torch.cat(inputs), bias, learned=words.learned)
            y = recur(gates, words.rows, sizes, *recurrent)
            x = x + y if self.residual and x is not None else y
        assert x is not None
        return x

    def forward(self, x: Tensor, sizes: Tensor) -> Tensor:
        """By torch's LSTMs, on padded input, which trains faster than a `PackedSequence`.

        The backward direction reads each sentence reversed within its own length, so padding always comes
        last and reaches no word.
        """
        count, longest, _ = x.shape
        steps = torch.arange(longest, device=x.device)[:, None]
        mirror = torch.where(steps < sizes, sizes - 1 - steps, steps)  # [N, B]
        mirror = (mirror * count + torch.arange(count, device=x.device)).flatten()

        def reverse(y: Tensor) -> Tensor:
            return y.flatten(0, 1).index_select(0, mirror).view(longest, count, -1)

        for depth, (forwards, backwards) in enumerate(zip(self.forwards, self.backwards, strict=True)):
            y = (self.dropout(x) if depth else x).transpose(0, 1).contiguous()  # [N, B, width]
            y = torch.cat([_read(forwards, y), reverse(_read(backwards, reverse(y)))], dim=-1).transpose(0, 1)
            x = x + y if self.residual and depth else y
        return x.contiguous()


def _read(lstm: nn.Module, x: Tensor) -> Tensor:
    """Asked for bfloat16, cuDNN would take float16, whose small gradients vanish. So a GPU keeps float32."""
    with nullcontext() if x.is_cpu else torch.autocast(x.device.type, enabled=False):
        return lstm(x)[0]


def _lstm(input_width: int, width: int) -> nn.LSTM:
    lstm = nn.LSTM(input_width, width)
    for name, weight in lstm.named_parameters():
        if name.startswith("bias"):
            nn.init.zeros_(weight)
            continue
        for gate in weight.data.chunk(4):  # keeps the signal's size through a deep stack
            (nn.init.xavier_uniform_ if name.startswith("weight_ih") else nn.init.orthogonal_)(gate)
    return lstm
