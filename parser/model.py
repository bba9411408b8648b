"""A parser: its network and lexicon, and parsing with them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from parser.config.schema import Config
from parser.data.batching import batch_by_length
from parser.data.corpus import Corpus
from parser.data.lexicon import FEATURES, RESERVED, TAG, Lexicon
from parser.data.sentences import Sentence
from parser.data.vectors import Vectors
from parser.devices import flushed_denormals
from parser.errors import interruptible
from parser.network.network import Network, Scorer
from parser.network.size import require_room
from parser.rollout import search
from parser.tagging.tagger import Tagger
from parser.transitions.states import SYSTEMS, States, initial_states

BATCH_WORDS = 2000  # fewer under a wide beam, so that memory stays the same
CHUNK_LINES = 20_000  # how much of a stream is held, and sorted into batches, at a time
SWAPS_PER_WORD = 10

Words = Sequence[Sequence[str]]  # the forms, or the tags, of each of several sentences


class Tree(NamedTuple):
    heads: list[int]
    deprels: list[str]
    tags: list[str] | None = None  # if they are predicted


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
        self.tagger = None
        if config.tags == "predicted":  # inside the network, it is stored and moved with the other weights
            self.tagger = self.network.tagger = Tagger(config, lexicon, table).requires_grad_(False)

    def parse(self, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
        """The sentences in their order, with predicted trees. Memory does not grow with the stream."""
        for chunk in _chunks(sentences):
            trees = self.predict([sentence.forms for sentence in chunk], self.given_tags(chunk))
            for sentence, tree in zip(chunk, trees, strict=True):
                yield sentence.with_tree(*tree)

    def given_tags(self, sentences: Sequence[Sentence]) -> Words | None:
        """The input's UPOS, if this model reads it."""
        return [s.required_tags("gold") for s in sentences] if self.config.tags == "gold" else None

    @interruptible()
    @flushed_denormals()
    def predict(self, sentences: Words, tags: Words | None = None) -> list[Tree]:
        trees = [Tree([], []) for _ in sentences]
        lengths = np.array([len(forms) for forms in sentences], np.int32)
        for batch in batch_by_length(np.maximum(lengths, 1), BATCH_WORDS // max(1, self.beam // 4)):
            forms = [sentences[i] for i in batch]
            features = self._features(forms, tags and [tags[i] for i in batch])
            score, states = self._start(features, forms)
            search(score, states, self.beam)
            for row, i in enumerate(batch):
                trees[i] = self.tree(states, row)
                if self.tagger:
                    rows = features[row, : lengths[i], TAG] - RESERVED
                    trees[i] = trees[i]._replace(
                        tags=[self.lexicon.entries["tags"][tag] for tag in rows.tolist()]
                    )
        return trees

    def start(self, batch: Words, tags: Words | None = None) -> tuple[Scorer, States]:
        """One batch, encoded and ready to be rolled out."""
        return self._start(self._features(batch, tags), batch)

    def states_for(self, lengths: np.ndarray, swaps_per_word: int | None) -> States:
        swaps = swaps_per_word if self.config.swap else 0
        return initial_states(lengths, swaps, SYSTEMS[self.config.system], len(self.lexicon.roots))

    def tree(self, states: States, row: int) -> Tree:
        root = int(states.lengths[row])
        heads = [0 if head == root else head + 1 for head in states.heads[row, :root].tolist()]
        return Tree(heads, [self.lexicon.deprels[label] for label in states.labels[row, :root].tolist()])

    def _features(self, batch: Words, tags: Words | None) -> np.ndarray:
        lengths = np.array([len(forms) for forms in batch], np.int32)
        features = np.zeros((len(batch), lengths.max() + 1, FEATURES), np.int32)
        for row, forms in enumerate(batch):
            features[row, : len(forms) + 1] = self.lexicon.encode(forms, tags[row] if tags else None)
        if self.tagger:
            features[..., TAG] = self.tagger.tag(features, lengths)
        return features

    @torch.no_grad()
    def _start(self, features: np.ndarray, batch: Words) -> tuple[Scorer, States]:
        lengths = np.array([len(forms) for forms in batch], np.int32)
        return self.network.eval().bind(features, lengths, batch), self.states_for(lengths, SWAPS_PER_WORD)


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
