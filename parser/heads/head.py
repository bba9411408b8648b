"""What every head is. The trainer and the model know no more of one than this."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn

from parser.data.batching import Batch
from parser.data.conllu.sentences import Annotation, Sentence
from parser.decoding.votes import Votes
from parser.evaluation.scores import evaluate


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

    def head_probabilities(self, encoded: Encoded) -> np.ndarray | None:
        """[B, dependent, head], if it has any."""
        return None

    def attention_measures(self, encoded: Encoded) -> dict[str, float]:
        return {}


class Decoder(Head):
    """The head that makes the tree. A network has one."""

    is_auxiliary = False
    shows_arcs = False  # whether `explain` gives their probabilities

    def votes(self, encoded: Encoded, with_path: bool = False) -> Votes:
        raise NotImplementedError

    def explain(self, encoded: Encoded) -> tuple[Annotation, list[dict[str, Any]]]:
        """For a batch of one sentence: its tree, and the transitions to it as a page shows them."""
        return self.predict(encoded)[0], []

    def predict(self, encoded: Encoded) -> list[Annotation]:
        return self.votes(encoded).trees()

    def scores(self, gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, float]:
        return evaluate(gold, predicted).by_metric()
