"""The whole encoder: embeddings, their context, and dropout."""

import numpy as np
from torch import Tensor, nn

from parser.data.conllu.sentences import Words
from parser.encoder.context import Context
from parser.encoder.embeddings import Embeddings
from parser.kernels.backend import autocast
from parser.layers.basic import Dropout


class Encoder(nn.Module):
    def __init__(self, embeddings: Embeddings, context: Context, dropout: float) -> None:
        super().__init__()
        self.embeddings, self.context, self.dropout = embeddings, context, Dropout(dropout)
        self.width = context.width

    def forward(self, features: np.ndarray, lengths: np.ndarray, forms: Words) -> Tensor:
        """[B, N, FEATURES] to [B, N, width]. Each sentence's words are followed by its root."""
        words = self.embeddings(features, forms)
        with autocast(words.table):
            tokens = self.context.encode(words, lengths + 1).to(words.table.dtype)
        return self.dropout(tokens)
