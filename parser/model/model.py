"""A network with its lexicon, and applying it to sentences."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch

from parser.config.schema import Config
from parser.data.batching import batch_by_length
from parser.data.conllu.sentences import Annotation, Sentence, Words
from parser.data.corpus import Corpus
from parser.data.lexicon import FEATURES, RESERVED, TAG, Lexicon
from parser.data.vectors import Vectors
from parser.devices import flushed_denormals
from parser.errors import interruptible
from parser.evaluation.scores import tag_accuracy
from parser.heads.head import Encoded
from parser.model.network import Network
from parser.model.size import require_room

BATCH_WORDS = 2000  # fewer under a wide beam, so that memory stays the same
CHUNK_LINES = 20_000  # how much of a stream is held, and sorted into batches, at a time


class Model:
    def __init__(
        self, config: Config, lexicon: Lexicon, vectors: Vectors | None, tuned_rows: Sequence[int] = ()
    ) -> None:
        """`tuned_rows` are the pretrained vectors that training may move."""
        self.config, self.lexicon, self.tuned_rows = config, lexicon, list(tuned_rows)
        self.beam = config.beam
        self.vectors = None if config.vectors == "none" else vectors
        table = self.vectors.table if self.vectors else None
        self.network = Network(config, lexicon, table, np.array(tuned_rows, np.int64))
        self.tagger = self.network.tagger

    def parse(self, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
        """The sentences in their order, with the predicted columns. Memory does not grow with the stream."""
        for chunk in _chunks(sentences):
            annotations = self.predict([sentence.forms for sentence in chunk], self.given_tags(chunk))
            yield from map(Sentence.annotated, chunk, annotations)

    def given_tags(self, sentences: Sequence[Sentence]) -> Words | None:
        """The input's UPOS, if this model reads it."""
        return [s.required_tags("gold") for s in sentences] if self.config.tags == "gold" else None

    @interruptible()
    @flushed_denormals()
    @torch.no_grad()
    def predict(self, sentences: Words, tags: Words | None = None) -> list[Annotation]:
        annotations: list[Annotation] = [{} for _ in sentences]
        lengths = np.array([len(forms) for forms in sentences], np.int32)
        for batch in batch_by_length(np.maximum(lengths, 1), BATCH_WORDS // max(1, self.beam // 4)):
            forms = [sentences[i] for i in batch]
            features = self._features(forms, tags and [tags[i] for i in batch])
            encoded = self._encode(features, forms)
            parts = [head.predict(encoded) for head in self.network.each_head()]
            if self.tagger:
                parts.append(self._tags(features, encoded.lengths))
            for part in parts:
                for i, annotation in zip(batch.tolist(), part, strict=True):
                    annotations[i] |= annotation
        return annotations

    def scores(self, gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, float]:
        """Those of every head, and of the tagger."""
        scores = {
            name: s for head in self.network.each_head() for name, s in head.scores(gold, predicted).items()
        }
        tagged = tag_accuracy(gold, predicted) if self.tagger else None
        return scores if tagged is None else {**scores, "tag_accuracy": tagged}

    def encode(self, batch: Words, tags: Words | None = None) -> Encoded:
        return self._encode(self._features(batch, tags), batch)

    def _features(self, batch: Words, tags: Words | None) -> np.ndarray:
        lengths = np.array([len(forms) for forms in batch], np.int32)
        features = np.zeros((len(batch), lengths.max() + 1, FEATURES), np.int32)
        for row, forms in enumerate(batch):
            features[row, : len(forms) + 1] = self.lexicon.encode(forms, tags[row] if tags else None)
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


def untrained_model(config: Config, corpus: Corpus) -> Model:
    corpus.require_input(config.tags)
    require_room(config, corpus.lexicon)
    tuned_rows = corpus.trained_vector_rows().tolist() if config.vectors == "tuned" else []
    return Model(config, corpus.lexicon, corpus.vectors, tuned_rows)


def _chunks(sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
    chunk: list[Sentence] = []
    lines = 0
    for sentence in sentences:
        chunk.append(sentence)
        lines += len(sentence.lines)
        if lines >= CHUNK_LINES:
            yield chunk
            chunk, lines = [], 0
    yield chunk
