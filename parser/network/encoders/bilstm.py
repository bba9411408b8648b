"""The bidirectional LSTM."""

import torch
from torch import Tensor, nn

from parser.config.schema import Config
from parser.network.encoders.base import Encoder
from parser.network.layers import Dropout


class BiLSTM(Encoder):
    """Each direction runs on padded input, which trains faster on a CPU than a `PackedSequence`.

    The backward direction reads each sentence reversed within its own length, so padding always comes last
    and reaches no word.
    """

    def __init__(self, config: Config, input_width: int) -> None:
        super().__init__(config, 2 * config.lstm_dim)
        widths = [input_width] + [self.width] * (config.lstm_layers - 1)
        self.forwards = nn.ModuleList(_lstm(width, config.lstm_dim) for width in widths)
        self.backwards = nn.ModuleList(_lstm(width, config.lstm_dim) for width in widths)
        self.dropout = Dropout(config.lstm_dropout)

    def forward(self, x: Tensor, sizes: Tensor) -> Tensor:
        count, longest, _ = x.shape
        steps = torch.arange(longest, device=x.device)[:, None]
        mirror = torch.where(steps < sizes, sizes - 1 - steps, steps)  # [N, B]
        mirror = (mirror * count + torch.arange(count, device=x.device)).flatten()

        unpadded = x.is_cpu and bool((sizes == longest).all())  # as most batches are

        def reverse(y: Tensor) -> Tensor:
            return y.flip(0) if unpadded else y.flatten(0, 1).index_select(0, mirror).view(longest, count, -1)

        x = x.transpose(0, 1).contiguous()  # [N, B, width]
        for depth, (forwards, backwards) in enumerate(zip(self.forwards, self.backwards, strict=True)):
            if depth:
                x = self.dropout(x)
            x = torch.cat([forwards(x)[0], reverse(backwards(reverse(x))[0])], dim=-1)
        return x.transpose(0, 1).contiguous()


def _lstm(input_width: int, width: int) -> nn.LSTM:
    lstm = nn.LSTM(input_width, width)
    for name, weight in lstm.named_parameters():
        if name.startswith("bias"):
            nn.init.zeros_(weight)
            continue
        for gate in weight.data.chunk(4):  # keeps the signal's size through a deep stack
            (nn.init.xavier_uniform_ if name.startswith("weight_ih") else nn.init.orthogonal_)(gate)
    return lstm
