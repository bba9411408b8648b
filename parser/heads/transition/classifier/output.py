"""Action scores: a transition's score from one MLP plus a label's score from another."""

import torch
from torch import Tensor, nn

from parser.config.options import Options
from parser.heads.transition.systems.states import TRANSITIONS, Actions, split_action
from parser.layers.mlp import MLP


class OutputOptions(Options, frozen=True):
    mlp_layers: tuple[int, ...]
    mlp_activation: str
    mlp_dropout: float
    mlp_norm: bool
    label_mlp_layers: tuple[int, ...] | None
    label_mlp_activation: str | None
    label_mlp_dropout: float | None


class Output(nn.Module):
    """Both MLPs but for their first linear layers, which the state encoder computes side by side."""

    transition_of_action: Tensor

    def __init__(self, options: OutputOptions, actions: Actions) -> None:
        super().__init__()
        classes = TRANSITIONS + actions.error_class
        self.transition = MLP(
            (*options.mlp_layers, classes), options.mlp_activation, options.mlp_dropout, options.mlp_norm
        )
        self.label = MLP(
            (*(options.label_mlp_layers or options.mlp_layers), actions.size),
            options.label_mlp_activation or options.mlp_activation,
            options.mlp_dropout if options.label_mlp_dropout is None else options.label_mlp_dropout,
            options.mlp_norm,
        )
        self.first_widths = [self.transition.widths[0], self.label.widths[0]]
        transitions = [split_action(action, actions.labels)[0] for action in range(actions.size)]
        spread = torch.tensor([[float(own == kind) for own in transitions] for kind in range(classes)])
        self.register_buffer("transition_of_action", spread, persistent=False)

    def forward(self, hidden: Tensor) -> Tensor:
        """[S, sum(first_widths)] to [S, actions]."""
        for_transition, for_label = hidden.split_with_sizes(self.first_widths, dim=1)
        return torch.addmm(self.label(for_label), self.transition(for_transition), self.transition_of_action)
