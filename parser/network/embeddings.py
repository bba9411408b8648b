"""From a word's integer features to the encoder's input."""

import warnings

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parser.config.schema import Config
from parser.data.lexicon import PREFIXES, RESERVED, SHAPE, SUFFIXES, TAG, VECTOR, WORD, Lexicon
from parser.network.layers import Dropout

LEARNED_SIZE = 0.1  # of a learned embedding's entries at the start: Adam soon outweighs the random part
PRETRAINED_SIZE = 0.3  # a file's vectors are scaled to this, whatever tool made them


class Learned(nn.Module):
    """The sum of the embeddings in some feature columns."""

    def __init__(self, rows: int, width: int, columns: slice) -> None:
        super().__init__()
        self.width, self.columns = width, columns
        self.table = nn.Parameter(
            torch.randn(rows, width) * LEARNED_SIZE / (columns.stop - columns.start) ** 0.5
        )

    def forward(self, features: Tensor) -> Tensor:
        return F.embedding(features[..., self.columns], self.table).sum(-2)


class Pretrained(nn.Module):
    """A fixed table plus learned offsets: for the reserved rows, and for `tuned_rows`.

    The table is no parameter, so no optimiser touches it and no checkpoint repeats it.
    """

    table: Tensor
    scale: Tensor
    offset_rows: Tensor

    def __init__(self, table: np.ndarray, tuned_rows: np.ndarray) -> None:
        super().__init__()
        self.width = table.shape[1]
        with warnings.catch_warnings():  # Ray's shared arrays are read-only, and this one is only read
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            self.register_buffer("table", torch.from_numpy(table), persistent=False)
        size = float(torch.linalg.vector_norm(self.table, dim=1).mean()) / self.width**0.5
        self.register_buffer("scale", torch.tensor(PRETRAINED_SIZE / (size or 1.0)))
        learned = np.concatenate([np.arange(RESERVED), tuned_rows]).astype(np.int64)
        offset_rows = torch.full((RESERVED + len(table),), len(learned))  # the last row stays zero
        offset_rows[learned] = torch.arange(len(learned))
        self.register_buffer("offset_rows", offset_rows, persistent=False)
        self.offsets = nn.Parameter(torch.zeros(len(learned) + 1, self.width))
        nn.init.normal_(self.offsets[:RESERVED], std=PRETRAINED_SIZE)

    def forward(self, features: Tensor) -> Tensor:
        rows = features[..., VECTOR]
        fixed = F.embedding((rows - RESERVED).clamp(min=0), self.table)
        offsets = F.embedding(self.offset_rows[rows], self.offsets, padding_idx=-1)
        return torch.addcmul(offsets, fixed, (rows >= RESERVED).unsqueeze(-1) * self.scale)


class Embeddings(nn.Module):
    def __init__(
        self, config: Config, lexicon: Lexicon, vectors: np.ndarray | None, tuned_rows: np.ndarray
    ) -> None:
        super().__init__()
        parts: dict[str, Learned | Pretrained] = {}
        if vectors is not None:
            parts["vectors"] = Pretrained(vectors, tuned_rows)
        if vectors is None or config.words_beside_vectors:
            parts["words"] = Learned(lexicon.rows("words"), config.word_dim, slice(WORD, WORD + 1))
        if config.affix_dim:
            parts["prefixes"] = Learned(lexicon.rows("prefixes"), config.affix_dim, PREFIXES)
            parts["suffixes"] = Learned(lexicon.rows("suffixes"), config.affix_dim, SUFFIXES)
        if config.shape_dim:
            parts["shapes"] = Learned(lexicon.rows("shapes"), config.shape_dim, slice(SHAPE, SHAPE + 1))
        if config.tags != "none":
            parts["tags"] = Learned(lexicon.rows("tags"), config.tag_dim, slice(TAG, TAG + 1))
        self.parts = nn.ModuleDict(parts)
        self.width = sum(part.width for part in parts.values())
        self.dropout = Dropout(config.embedding_dropout)

    def forward(self, features: Tensor) -> Tensor:
        """[B, N, FEATURES] to [B, N, width]."""
        return self.dropout(torch.cat([part(features) for part in self.parts.values()], dim=-1))
