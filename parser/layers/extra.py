"""The optional layers around the state encoder. Their norms keep each from saturating the next."""

from torch import Tensor, nn
from torch.nn import functional as F

from parser.config.options import Options
from parser.layers.basic import ACTIVATIONS, Projection


class TokenLayerOptions(Options, frozen=True):
    reduction_dim: int
    pre_mlp: str
    pre_mlp_dim: int
    pre_mlp_activation: str


def token_layers(options: TokenLayerOptions, width: int) -> tuple[nn.Sequential, int]:
    """What a decoder does first to each token of this width, and the width after that."""
    layers, reduced = nn.Sequential(), options.reduction_dim or width
    if options.reduction_dim:
        layers.append(Reduction(width, reduced))
    if options.pre_mlp != "none":
        layers.append(ExtraMLP(options.pre_mlp, reduced, options.pre_mlp_dim, options.pre_mlp_activation))
    return layers, reduced


class ExtraMLP(nn.Module):
    """One hidden layer. The `residual` kind adds its input, and then applies layer norm."""

    def __init__(self, kind: str, width: int, hidden: int, activation: str) -> None:
        super().__init__()
        self.residual = kind == "residual"
        self.inner = nn.Sequential(
            Projection(width, hidden, bias=True), ACTIVATIONS[activation](), Projection(hidden, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = F.layer_norm(x, x.shape[-1:])
        return F.layer_norm(x + self.inner(x), x.shape[-1:]) if self.residual else self.inner(x)


class Reduction(nn.Module):
    """A linear map and a ReLU."""

    def __init__(self, width: int, reduced: int) -> None:
        super().__init__()
        self.linear = Projection(width, reduced, bias=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(F.layer_norm(x, x.shape[-1:])).relu()
