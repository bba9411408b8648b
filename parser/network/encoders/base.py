"""What every sentence encoder is."""

from torch import Tensor, nn

from parser.config.schema import Config


class Encoder(nn.Module):
    """No encoder, and the base of the others."""

    def __init__(self, config: Config, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, x: Tensor, sizes: Tensor) -> Tensor:
        """[B, N, input width] to [B, N, width]. `sizes` [B] counts each sentence's tokens."""
        return x
