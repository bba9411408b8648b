"""The MLP that scores transitions, labels and tags."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from parser.kernels.backend import is_compiled
from parser.kernels.hidden import FUSED_ACTIVATIONS, NORM_EPSILON, hidden_layer
from parser.kernels.linear import Linear
from parser.layers.basic import ACTIVATIONS, Dropout


class MLP(nn.Module):
    """Layers of layer norm (without gain or bias), activation, dropout and a linear map."""

    def __init__(self, widths: tuple[int, ...], activation: str, dropout: float, norm: bool) -> None:
        super().__init__()
        self.widths, self.activation, self.norm = widths, activation, norm
        self.activations = nn.ModuleList(ACTIVATIONS[activation]() for _ in widths[1:])
        self.dropout = Dropout(dropout)
        self.linears = nn.ModuleList(Linear(*pair) for pair in pairwise(widths))
        for weight in self.linears.parameters():
            if weight.ndim == 2:  # from torch's smaller default, training starts on a long plateau
                nn.init.kaiming_normal_(weight)

    def forward(self, x: Tensor) -> Tensor:
        for activation, linear in zip(self.activations, self.linears, strict=True):
            x = linear(activated(x, self.norm, self.activation, activation, self.dropout))
        return x


def activated(x: Tensor, norm: bool, name: str, activation: nn.Module, dropout: Dropout) -> Tensor:
    """Layer norm, the activation of that name and dropout, on [rows, width]."""
    if is_compiled(x) and name in FUSED_ACTIVATIONS:
        return hidden_layer(x, norm, name, dropout.rate * dropout.training)
    return dropout(activation(F.layer_norm(x, x.shape[1:], eps=NORM_EPSILON) if norm else x))
