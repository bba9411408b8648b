"""From a word's integer features to the encoder's input."""

import warnings

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parser.config.options import Options
from parser.data.conllu.sentences import Words
from parser.data.lexicon import PREFIXES, RESERVED, SHAPE, SUFFIXES, TAG, TREEBANK, VECTOR, WORD, Lexicon
from parser.devices import on_device
from parser.encoder.characters import CHARACTER_ENCODERS
from parser.encoder.pretrained.inputs import Contextual, Frozen
from parser.encoder.word_table import WordTable
from parser.kernels.linear import Part
from parser.kernels.rows import distinct_rows, row_sums
from parser.layers.basic import Dropout

LEARNED_SIZE = 0.1  # of a learned embedding's entries at the start: Adam soon outweighs the random part
PRETRAINED_SIZE = 0.3  # a file's vectors are scaled to this, whatever tool made them
TREEBANK_DIM = 16


class EmbeddingOptions(Options, frozen=True):
    word_dim: int
    affix_dim: int
    shape_dim: int
    embedding_dropout: float
    words_beside_vectors: bool = True
    characters: str = "none"
    character_dim: int = 0
    tags: str = "none"
    tag_dim: int = 0


class Learned(nn.Module):
    """The sum of the embeddings in some feature columns."""

    def __init__(self, rows: int, width: int, columns: slice) -> None:
        super().__init__()
        self.width, self.columns = width, columns
        self.table = nn.Parameter(
            torch.randn(rows, width) * LEARNED_SIZE / (columns.stop - columns.start) ** 0.5
        )

    def forward(self, features: Tensor) -> Tensor:
        return row_sums(self.table, features[..., self.columns])

    def learned_rows(self, features: np.ndarray) -> np.ndarray:
        return features[..., self.columns]

    @property
    def learned(self) -> Tensor:
        return self.table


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
        self._offset_rows = offset_rows.numpy()  # stays on the host
        self.offsets = nn.Parameter(torch.zeros(len(learned) + 1, self.width))
        nn.init.normal_(self.offsets[:RESERVED], std=PRETRAINED_SIZE)

    def forward(self, features: Tensor) -> Tensor:
        rows = features[..., VECTOR]
        fixed = F.embedding((rows - RESERVED).clamp(min=0), self.table)
        own = self.offset_rows[rows].unsqueeze(-1)
        offsets = row_sums(self.offsets, own) * (own < len(self.offsets) - 1)
        return torch.addcmul(offsets, fixed, (rows >= RESERVED).unsqueeze(-1) * self.scale)

    def learned_rows(self, features: np.ndarray) -> np.ndarray:
        return self._offset_rows[features[..., VECTOR]]

    @property
    def learned(self) -> Tensor:
        return self.offsets


class Embeddings(nn.Module):
    def __init__(
        self,
        options: EmbeddingOptions,
        lexicon: Lexicon,
        vectors: np.ndarray | None,
        tuned_rows: np.ndarray,
        contextual: Contextual | None = None,
    ) -> None:
        super().__init__()
        parts: dict[str, Learned | Pretrained] = {}
        if vectors is not None:
            parts["vectors"] = Pretrained(vectors, tuned_rows)
        if vectors is None or options.words_beside_vectors:
            parts["words"] = Learned(lexicon.rows("words"), options.word_dim, slice(WORD, WORD + 1))
        if options.affix_dim:
            parts["prefixes"] = Learned(lexicon.rows("prefixes"), options.affix_dim, PREFIXES)
            parts["suffixes"] = Learned(lexicon.rows("suffixes"), options.affix_dim, SUFFIXES)
        if options.shape_dim:
            parts["shapes"] = Learned(lexicon.rows("shapes"), options.shape_dim, slice(SHAPE, SHAPE + 1))
        if options.tags != "none":
            parts["tags"] = Learned(lexicon.rows("tags"), options.tag_dim, slice(TAG, TAG + 1))
        if lexicon.treebanks:
            parts["treebanks"] = Learned(
                lexicon.rows("treebanks"), TREEBANK_DIM, slice(TREEBANK, TREEBANK + 1)
            )
        self.parts = nn.ModuleDict(parts)
        self.characters = None
        if options.characters != "none":
            self.characters = CHARACTER_ENCODERS[options.characters](options.character_dim, lexicon)
        self.contextual = contextual
        self.width = sum(part.width for part in (*parts.values(), self.characters, self.contextual) if part)
        self.dropout = Dropout(options.embedding_dropout)

    def forward(self, features: np.ndarray, forms: Words = ()) -> WordTable:
        """From [B, N, FEATURES]. Each word type is embedded once. Only a pretrained encoder reads `forms`."""
        tokens = features.reshape(-1, features.shape[-1])
        firsts, rows = distinct_rows(tokens)
        types = on_device(tokens[firsts], self.tables()[0].learned.device, torch.long)
        parts = [part(types) for part in self.parts.values()]
        if self.characters:
            parts.append(self.characters(tokens[firsts]))
        words = WordTable(torch.cat(parts, dim=-1), rows.reshape(features.shape[:2]))
        if self.contextual:
            words = WordTable.of_tokens(
                torch.cat([words.by_token(), self.contextual(forms, features.shape[1])], dim=-1)
            )
        if self.dropout.active:
            words = WordTable.of_tokens(self.dropout(words.by_token()))
        return words._replace(learned=self._learned_part(tokens[firsts] if words.shared else tokens))

    def _learned_part(self, rows: np.ndarray) -> Part | None:
        """Of the table whose rows have these features."""
        if isinstance(self.contextual, Frozen):
            return np.s_[:, : self.width - self.contextual.width]
        first = self.tables()[0]
        if isinstance(first, Pretrained) and first.width == self.width:
            return np.flatnonzero(first.learned_rows(rows) < len(first.offsets) - 1), np.s_[:]
        return None

    def tables(self) -> list[Learned | Pretrained]:
        return list(self.parts.values())  # type: ignore[arg-type]
