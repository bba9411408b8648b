"""The whole network."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from parser.config.schema import Config
from parser.data.lexicon import Lexicon
from parser.network.embeddings import Embeddings
from parser.network.encoders import BiLSTM
from parser.network.output import Output
from parser.network.state_encoders import STATE_ENCODERS, EncodeStates
from parser.network.views import View


class Network(nn.Module):
    def __init__(
        self, config: Config, lexicon: Lexicon, vectors: np.ndarray | None, tuned_rows: np.ndarray
    ) -> None:
        super().__init__()
        self.embeddings = Embeddings(config, lexicon, vectors, tuned_rows)
        self.encoder = BiLSTM(config, self.embeddings.width)
        self.output = Output(config, len(lexicon.deprels))
        self.state = STATE_ENCODERS[config.state](config, self.encoder.width, sum(self.output.first_widths))

    @property
    def device(self) -> torch.device:
        return self.output.transition_of_action.device

    def bind(self, features: np.ndarray, lengths: np.ndarray) -> "Scorer":
        """Encode a batch [B, N, FEATURES] once, for all of its states."""
        words = self.embeddings(torch.from_numpy(features).to(self.device, torch.long))
        tokens = self.encoder(words, torch.from_numpy(lengths + 1).to(self.device))
        return Scorer(self, self.state.bind(tokens))


@dataclass(frozen=True)
class Scorer:
    """A network bound to one batch."""

    network: Network
    encode: EncodeStates

    def __call__(self, view: View) -> tuple[Tensor, dict[str, Tensor]]:
        """Action scores [S, actions], and the weights [S, N] of each attention layer by name."""
        hidden, attention = self.encode(view)
        return self.network.output(hidden), attention
