"""The whole network."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from parser.config.schema import Config
from parser.data.lexicon import Lexicon
from parser.kernels.linear import Linear
from parser.kernels.precision import autocast
from parser.network.auxiliary import Auxiliary
from parser.network.embeddings import Embeddings
from parser.network.encoders import ENCODERS
from parser.network.extra_layers import ExtraMLP, Reduction
from parser.network.layers import Dropout
from parser.network.output import Output
from parser.network.registered_state import build_state_encoder
from parser.network.state_encoders import EncodeStates
from parser.network.views import View
from parser.pretrained.inputs import Forms


class Network(nn.Module):
    def __init__(
        self, config: Config, lexicon: Lexicon, vectors: np.ndarray | None, tuned_rows: np.ndarray
    ) -> None:
        super().__init__()
        self.embeddings = Embeddings(config, lexicon, vectors, tuned_rows)
        self.encoder = ENCODERS[config.encoder](config, self.embeddings.width)
        self.dropout = Dropout(config.encoder_dropout)
        self.output = Output(config, len(lexicon.deprels))
        width, hidden = config.reduction_dim or self.encoder.width, sum(self.output.first_widths)
        self.before_state, self.after_state = nn.Sequential(), nn.Sequential()
        if config.reduction_dim:
            self.before_state.append(Reduction(self.encoder.width, width))
        if config.pre_mlp != "none":
            mlp = ExtraMLP(config.pre_mlp, width, config.pre_mlp_dim, config.pre_mlp_activation)
            self.before_state.append(mlp)
        if config.post_mlp != "none":  # on a vector as wide as two contexts
            mlp = ExtraMLP(config.post_mlp, 2 * width, config.post_mlp_dim, config.post_mlp_activation)
            self.after_state.extend([mlp, Linear(2 * width, hidden)])
        self.state = build_state_encoder(config, width, 2 * width if self.after_state else hidden)
        self.auxiliary = Auxiliary(config, lexicon, self.encoder.width)

    @property
    def device(self) -> torch.device:
        return self.output.transition_of_action.device

    def bind(self, features: np.ndarray, lengths: np.ndarray, forms: Forms) -> "Scorer":
        """Encode a batch [B, N, FEATURES] once, for all of its states."""
        words = self.embeddings(features, forms)
        with autocast(words.table):
            tokens = self.encoder.encode(words, lengths + 1).to(words.table.dtype)
        tokens = self.dropout(tokens)
        return Scorer(self, self.state.bind(self.before_state(tokens)), tokens)


@dataclass(frozen=True)
class Scorer:
    """A network bound to one batch."""

    network: Network
    encode: EncodeStates
    tokens: Tensor  # [B, N, width], from the encoder

    def __call__(self, view: View) -> tuple[Tensor, dict[str, Tensor]]:
        """Action scores [S, actions], and the weights [S, N] of each attention layer by name."""
        hidden, attention = self.encode(view)
        return self.network.output(self.network.after_state(hidden)), attention
