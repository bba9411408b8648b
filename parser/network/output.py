"""Action scores: a transition's score from one MLP plus a label's score from another."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parser.config.schema import Config
from parser.kernels.hidden import FUSED_ACTIVATIONS, NORM_EPSILON, hidden_layer
from parser.kernels.linear import Linear
from parser.kernels.precision import is_compiled
from parser.network.layers import ACTIVATIONS, Dropout
from parser.transitions.states import TRANSITIONS, action_count, split_action


class Output(nn.Module):
    """Both MLPs but for their first linear layers, which the state encoder computes side by side."""

    transition_of_action: Tensor

    def __init__(self, config: Config, labels: int) -> None:
        super().__init__()
        self.actions = actions = action_count(labels) + config.error_states
        classes = TRANSITIONS + config.error_states
        self.transition = MLP(
            (*config.mlp_layers, classes), config.mlp_activation, config.mlp_dropout, config.mlp_norm
        )
        self.label = MLP(
            (*(config.label_mlp_layers or config.mlp_layers), actions),
            config.label_mlp_activation or config.mlp_activation,
            config.mlp_dropout if config.label_mlp_dropout is None else config.label_mlp_dropout,
            config.mlp_norm,
        )
        self.first_widths = [self.transition.widths[0], self.label.widths[0]]
        transitions = [split_action(action, labels)[0] for action in range(actions)]
        spread = torch.tensor([[float(own == kind) for own in transitions] for kind in range(classes)])
        self.register_buffer("transition_of_action", spread, persistent=False)

    def forward(self, hidden: Tensor) -> Tensor:
        """[S, sum(first_widths)] to [S, actions]."""
        for_transition, for_label = hidden.split_with_sizes(self.first_widths, dim=1)
        return torch.addmm(self.label(for_label), self.transition(for_transition), self.transition_of_action)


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
            if is_compiled(x) and self.activation in FUSED_ACTIVATIONS:
                x = hidden_layer(x, self.norm, self.activation, self.dropout.rate * self.training)
            else:
                x = self.dropout(
                    activation(F.layer_norm(x, x.shape[1:], eps=NORM_EPSILON) if self.norm else x)
                )
            x = linear(x)
        return x
