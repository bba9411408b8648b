"""An encoder that sees each token alone."""

from torch import Tensor, nn
from torch.nn import functional as F

from parser.config.schema import Config
from parser.network.encoders.base import Encoder
from parser.network.layers import Dropout, Projection


class FeedForward(Encoder):
    """A linear map, then a residual ReLU layer with dropout and layer norm."""

    def __init__(self, config: Config, input_width: int) -> None:
        super().__init__(config, config.feed_forward_dim)
        self.input = Projection(input_width, self.width)
        self.inner = Projection(self.width, self.width, bias=True)
        self.dropout = Dropout(config.feed_forward_dropout)
        self.norm = nn.LayerNorm(self.width)

    def forward(self, x: Tensor, sizes: Tensor) -> Tensor:
        x = self.input(F.layer_norm(x, x.shape[-1:]))
        return self.norm(x + self.dropout(self.inner(x).relu()))
