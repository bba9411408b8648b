"""Action scores: a transition's score from one MLP plus a label's score from another."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from parser.config.schema import Config
from parser.network.layers import ACTIVATIONS, Dropout
from parser.transitions.arc_hybrid import TRANSITIONS, action_count, split_action


class Output(nn.Module):
    """Both MLPs but for their first linear layers, which the state encoder computes side by side."""

    transition_of_action: Tensor

    def __init__(self, config: Config, labels: int) -> None:
        super().__init__()
        actions = action_count(labels)
        label_layers = config.label_mlp_layers or config.mlp_layers
        label_activation = config.label_mlp_activation or config.mlp_activation
        label_dropout = config.mlp_dropout if config.label_mlp_dropout is None else config.label_mlp_dropout
        self.first_widths = [config.mlp_layers[0], label_layers[0]]
        self.transition = _mlp((*config.mlp_layers, TRANSITIONS), config.mlp_activation, config.mlp_dropout)
        self.label = _mlp((*label_layers, actions), label_activation, label_dropout)
        transitions = torch.tensor([split_action(action, labels)[0] for action in range(actions)])
        spread = nn.functional.one_hot(transitions, TRANSITIONS).T.float().contiguous()
        self.register_buffer("transition_of_action", spread, persistent=False)

    def forward(self, hidden: Tensor) -> Tensor:
        """[S, sum(first_widths)] to [S, actions]."""
        for_transition, for_label = hidden.split_with_sizes(self.first_widths, dim=1)
        return torch.addmm(self.label(for_label), self.transition(for_transition), self.transition_of_action)


def _mlp(widths: tuple[int, ...], activation: str, dropout: float) -> nn.Sequential:
    layers: list[nn.Module] = []
    for width, next_width in pairwise(widths):
        layers += [ACTIVATIONS[activation](), Dropout(dropout), nn.Linear(width, next_width)]
    return nn.Sequential(*layers)
