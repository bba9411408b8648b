"""A network with its lexicon, and applying it to sentences."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch

from parser.config.schema import Config
from parser.data.conllu.sentences import Annotation, Sentence, Words
from parser.data.corpus import Corpus
from parser.data.lexicon import FEATURES, RESERVED, TAG, Lexicon
from parser.data.vectors import Vectors
from parser.evaluation.scores import tag_accuracy
from parser.heads.head import Encoded
from parser.model.fillable import Reason, unlearned_columns
from parser.model.filling import Filler, Guesses, Kept
from parser.model.network import Network
from parser.model.predictor import Opinion, Predictor

TREE_SHARE = 0.5  # of the vote of a transition parser that also has head probabilities


class Model(Predictor):
    def __init__(
        self, config: Config, lexicon: Lexicon, vectors: Vectors | None, tuned_rows: Sequence[int] = ()
    ) -> None:
        """`tuned_rows` are the pretrained vectors that training may move."""
        self.config, self.lexicon, self.tuned_rows = config, lexicon, list(tuned_rows)
        self.beam, self.reads_tags = config.beam, config.tags == "gold"
        self.vectors = None if config.vectors == "none" else vectors
        table = self.vectors.table if self.vectors else None
        self.network = Network(config, lexicon, table, np.array(tuned_rows, np.int64))
        self.tagger, self.has_tagger = self.network.tagger, self.network.tagger is not None

    def annotate(self, batch: Words, tags: Words | None) -> list[Annotation]:
        encoded, others = self._all_but_the_tree(batch, tags)
        return [
            other | tree for other, tree in zip(others, self.network.decoder.predict(encoded), strict=True)
        ]

    @cached_property
    def filler(self) -> Filler:
        return Filler(self.network, self.lexicon)

    @cached_property
    def unlearned(self) -> dict[str, Reason]:
        return unlearned_columns(self.config, self.lexicon)

    def vote(self, batch: Words, tags: Words | None, with_path: bool) -> Opinion:
        encoded, others = self._all_but_the_tree(batch, tags)
        votes = self.network.decoder.votes(encoded, with_path)
        for head in () if self.network.decoder.shows_arcs else self.network.each_head():
            if (arcs := head.head_probabilities(encoded)) is not None:
                votes = votes._replace(arcs=TREE_SHARE * votes.arcs + (1 - TREE_SHARE) * arcs)

        def guess(columns: set[str], kept: Kept) -> Guesses:
            learned = columns - self.unlearned.keys()
            return self.filler.guesses(encoded, batch, learned, kept) if learned else {}

        return Opinion(votes, others, guess)

    def scores(self, gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, float]:
        """Those of every head, and of the tagger."""
        scores = {
            name: s for head in self.network.each_head() for name, s in head.scores(gold, predicted).items()
        }
        tagged = tag_accuracy(gold, predicted) if self.tagger else None
        return scores if tagged is None else {**scores, "tag_accuracy": tagged}

    def encode(self, batch: Words, tags: Words | None = None) -> Encoded:
        return self._encode(self._features(batch, tags), batch)

    def _all_but_the_tree(self, batch: Words, tags: Words | None) -> tuple[Encoded, list[Annotation]]:
        features = self._features(batch, tags)
        encoded = self._encode(features, batch)
        annotations = self._tags(features, encoded.lengths) if self.tagger else [{} for _ in batch]
        for head in self.network.each_head():
            if head is not self.network.decoder:
                annotations = [a | b for a, b in zip(head.predict(encoded), annotations, strict=True)]
        return encoded, annotations

    def _features(self, batch: Words, tags: Words | None) -> np.ndarray:
        lengths = np.array([len(forms) for forms in batch], np.int32)
        features = np.zeros((len(batch), lengths.max() + 1, FEATURES), np.int32)
        for row, forms in enumerate(batch):
            features[row, : len(forms) + 1] = self.lexicon.encode(
                forms, tags[row] if tags and self.reads_tags else None
            )
        if self.tagger:
            features[..., TAG] = self.tagger.tag(features, lengths)
        return features

    def _tags(self, features: np.ndarray, lengths: np.ndarray) -> list[Annotation]:
        names, rows = self.lexicon.entries["tags"], (features[..., TAG] - RESERVED).tolist()
        return [{"UPOS": [names[tag] for tag in row[:n]]} for row, n in zip(rows, lengths, strict=True)]

    @torch.no_grad()
    def _encode(self, features: np.ndarray, batch: Words) -> Encoded:
        lengths = np.array([len(forms) for forms in batch], np.int32)
        return Encoded(self.network.eval().encoder(features, lengths, batch), lengths, self.beam)


def untrained_model(config: Config, corpus: Corpus, tuned_first: Sequence[int] = ()) -> Model:
    """`tuned_first` are the vectors that an earlier model has tuned."""
    corpus.require_input(config.tags)
    tuned_rows = corpus.trained_vector_rows().tolist() if config.vectors == "tuned" else []
    return Model(
        config, corpus.lexicon_for(config), corpus.vectors, list(dict.fromkeys([*tuned_first, *tuned_rows]))
    )
