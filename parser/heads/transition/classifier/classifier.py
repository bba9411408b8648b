"""The layers between the encoder's tokens and the actions' scores."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from parser.heads.transition.classifier.output import Output, OutputOptions
from parser.heads.transition.classifier.registered_state import build_state_encoder
from parser.heads.transition.classifier.state_encoders import EncodeStates, StateOptions
from parser.heads.transition.systems.states import Actions
from parser.heads.transition.views import View
from parser.kernels.linear import Linear
from parser.layers.extra import ExtraMLP, TokenLayerOptions, token_layers


class ExtraLayerOptions(TokenLayerOptions, frozen=True):
    post_mlp: str
    post_mlp_dim: int
    post_mlp_activation: str


class Classifier(nn.Module):
    def __init__(
        self,
        state: StateOptions,
        output: OutputOptions,
        extra: ExtraLayerOptions,
        actions: Actions,
        token_width: int,
    ) -> None:
        super().__init__()
        self.actions, self.output = actions, Output(output, actions)
        self.before_state, width = token_layers(extra, token_width)
        self.after_state, hidden = nn.Sequential(), sum(self.output.first_widths)
        if extra.post_mlp != "none":  # on a vector as wide as two contexts
            mlp = ExtraMLP(extra.post_mlp, 2 * width, extra.post_mlp_dim, extra.post_mlp_activation)
            self.after_state.extend([mlp, Linear(2 * width, hidden)])
        self.state = build_state_encoder(state, width, 2 * width if self.after_state else hidden)

    @property
    def device(self) -> torch.device:
        return self.output.transition_of_action.device

    def bind(self, tokens: Tensor) -> "Scorer":
        """Do the work on tokens [B, N, width] once, for all states of the batch."""
        return Scorer(self, self.state.bind(self.before_state(tokens)))


@dataclass(frozen=True)
class Scorer:
    """A classifier bound to one batch."""

    classifier: Classifier
    encode: EncodeStates

    def __call__(self, view: View) -> tuple[Tensor, dict[str, Tensor]]:
        """Action scores [S, actions], and the weights [S, N] of each attention layer by name."""
        hidden, attention = self.encode(view)
        return self.classifier.output(self.classifier.after_state(hidden)), attention
