"""UPOS from left to right: nearby words and earlier tags, through a feed-forward network."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parser.config.options import Options
from parser.data.lexicon import RESERVED, ROOT, Lexicon
from parser.devices import on_device
from parser.encoder.embeddings import EmbeddingOptions, Embeddings
from parser.kernels.compiling import kernel
from parser.kernels.linear import Linear
from parser.layers.compiled_mlp import FlatMLP, flatten, run_mlp
from parser.layers.mlp import MLP

SHAPE_DIM = 16


class TaggerOptions(Options, frozen=True):
    tagger_window: int
    tagger_history: int
    tagger_word_dim: int
    tagger_dim: int
    tagger_dropout: float


class Tagger(nn.Module):
    """Tags are rows of the lexicon's table. Before the first word, the earlier tags are the root's."""

    def __init__(self, options: TaggerOptions, lexicon: Lexicon, vectors: np.ndarray | None) -> None:
        super().__init__()
        width, hidden, dropout = options.tagger_word_dim, options.tagger_dim, options.tagger_dropout
        inputs = EmbeddingOptions(
            word_dim=width, affix_dim=max(1, width // 2), shape_dim=SHAPE_DIM, embedding_dropout=dropout
        )
        self.reach, tags = options.tagger_window, lexicon.rows("tags")
        self.embeddings = Embeddings(inputs, lexicon, vectors, np.zeros(0, np.int64))
        self.words = Linear((2 * self.reach + 1) * self.embeddings.width, hidden)
        self.earlier = nn.Parameter(torch.randn(options.tagger_history, tags, hidden) * 0.02)
        self.mlp = MLP((hidden, tags - RESERVED), "relu", dropout, norm=True)

    def forward(self, features: np.ndarray, lengths: np.ndarray, earlier: np.ndarray) -> Tensor:
        """Scores [B, N, tags], given the tags [B, N] that each word is to take for those before it."""
        hidden = self._from_words(features, lengths)
        padded = F.pad(on_device(earlier, hidden.device, torch.long), (len(self.earlier), 0), value=ROOT)
        for back, table in enumerate(self.earlier, 1):
            hidden = hidden + F.embedding(padded[:, len(self.earlier) - back : -back], table)
        return self.mlp(hidden.flatten(0, 1)).unflatten(0, hidden.shape[:2])

    @torch.no_grad()
    def tag(self, features: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """[B, N], with the root's tag from the root on."""
        self.eval()
        hidden = self._from_words(features, lengths).cpu().numpy()
        return _decode(hidden, lengths, self.earlier.detach().cpu().numpy(), flatten(self.mlp))

    def _from_words(self, features: np.ndarray, lengths: np.ndarray) -> Tensor:
        device, size = self.earlier.device, features.shape[1]
        inside = on_device(np.arange(size) <= lengths[:, None], device)
        words = self.embeddings(features).by_token() * inside[..., None]
        padded = F.pad(words, (0, 0, self.reach, self.reach))
        return self.words(torch.cat([padded[:, at : at + size] for at in range(2 * self.reach + 1)], dim=-1))


@kernel
def _decode(hidden: np.ndarray, lengths: np.ndarray, earlier: np.ndarray, mlp: FlatMLP) -> np.ndarray:
    tags = np.full(hidden.shape[:2], ROOT, np.int32)
    for word in range(lengths.max()):
        active = np.nonzero(lengths > word)[0]
        x = np.empty((len(active), hidden.shape[2]), np.float32)
        for row, b in enumerate(active):
            for unit in range(x.shape[1]):
                x[row, unit] = hidden[b, word, unit]
            for back in range(len(earlier)):
                tag = tags[b, word - back - 1] if word > back else ROOT
                for unit in range(x.shape[1]):
                    x[row, unit] += earlier[back, tag, unit]
        scores = run_mlp(mlp, x, 0)
        for row, b in enumerate(active):
            tags[b, word] = RESERVED + np.argmax(scores[row])
    return tags
