"""An encoder that sees each token alone."""

from torch import Tensor, nn
from torch.nn import functional as F

from parser.config.options import Options
from parser.encoder.context.base import Context
from parser.layers.basic import Dropout, Projection


class FeedForwardOptions(Options, frozen=True):
    feed_forward_dim: int
    feed_forward_dropout: float


class FeedForward(Context):
    """A linear map, then a residual ReLU layer with dropout and layer norm."""

    takes = FeedForwardOptions

    def __init__(self, options: FeedForwardOptions, input_width: int) -> None:
        super().__init__(options, options.feed_forward_dim)
        self.input = Projection(input_width, self.width)
        self.inner = Projection(self.width, self.width, bias=True)
        self.dropout = Dropout(options.feed_forward_dropout)
        self.norm = nn.LayerNorm(self.width)

    def forward(self, x: Tensor, sizes: Tensor) -> Tensor:
        x = self.input(F.layer_norm(x, x.shape[-1:]))
        return self.norm(x + self.dropout(self.inner(x).relu()))
