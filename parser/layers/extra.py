"""The optional layers around the state encoder. Their norms keep each from saturating the next."""

from torch import Tensor, nn
from torch.nn import functional as F

from parser.layers.basic import ACTIVATIONS, Projection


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
