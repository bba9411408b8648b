"""What every head is. The trainer and the model know no more of one than this."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn

from parser.data.batching import Batch
from parser.data.conllu.sentences import Annotation, Sentence


class Encoded(NamedTuple):
    """B sentences to predict for. N is the longest one's length, plus one for the root."""

    tokens: Tensor  # [B, N, width]
    lengths: np.ndarray  # [B], in words
    beam: int  # the hypotheses that a head may keep while it searches


class Head(nn.Module):
    """One that only teaches the encoder needs nothing but `loss`."""

    is_auxiliary = True  # so its loss is left out of the one that is reported
    attends = False  # whether it has attention to measure and to show

    def loss(self, tokens: Tensor, batch: Batch) -> Tensor:
        """From tokens [B, N, width]. The trainer minimises the sum, and may count the entries above zero."""
        raise NotImplementedError

    def predict(self, encoded: Encoded) -> list[Annotation]:
        """The columns that it fills, for each sentence."""
        return [{} for _ in encoded.lengths]

    def scores(self, gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, float]:
        """Of those columns, by name."""
        return {}

    def attention_measures(self, encoded: Encoded) -> dict[str, float]:
        return {}

    def explain(self, encoded: Encoded) -> tuple[Annotation, list[dict[str, Any]]] | None:
        """For a batch of one sentence: its prediction, and the steps to it as a page shows them."""
        return None
