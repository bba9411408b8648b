"""A parser: its network and lexicon, and parsing with them."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch

from parser.config.schema import Config
from parser.data.batching import batch_by_length
from parser.data.corpus import Corpus
from parser.data.lexicon import FEATURES, Lexicon
from parser.data.sentences import Sentence
from parser.data.vectors import Vectors
from parser.devices import flushed_denormals
from parser.errors import interruptible
from parser.network.network import Network, Scorer
from parser.rollout import roll_out
from parser.transitions.arc_hybrid import States, initial_states

BATCH_WORDS = 2000
CHUNK_LINES = 20_000  # how much of a stream is held, and sorted into batches, at a time
SWAPS_PER_WORD = 10

Tree = tuple[list[int], list[str]]  # HEAD and DEPREL of each word


class Model:
    def __init__(
        self, config: Config, lexicon: Lexicon, vectors: Vectors | None, tuned_rows: Sequence[int] = ()
    ) -> None:
        """`tuned_rows` are the pretrained vectors that training may move."""
        self.config, self.lexicon, self.tuned_rows = config, lexicon, list(tuned_rows)
        self.vectors = None if config.vectors == "none" else vectors
        table = self.vectors.table if self.vectors else None
        self.network = Network(config, lexicon, table, np.array(tuned_rows, np.int64))

    def parse(self, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
        """The sentences in their order, with predicted trees. Memory does not grow with the stream."""
        for chunk in _chunks(sentences):
            for sentence, tree in zip(chunk, self.predict([s.forms for s in chunk]), strict=True):
                yield sentence.with_tree(*tree)

    @interruptible()
    @flushed_denormals()
    def predict(self, sentences: Sequence[Sequence[str]], batch_words: int = BATCH_WORDS) -> list[Tree]:
        trees: list[Tree] = [([], []) for _ in sentences]
        lengths = np.array([len(forms) for forms in sentences], np.int32)
        for batch in batch_by_length(np.maximum(lengths, 1), batch_words):
            score, states = self.start([sentences[i] for i in batch])
            deque(roll_out(score, states), maxlen=0)
            for row, i in enumerate(batch):
                trees[i] = self.tree(states, row)
        return trees

    @torch.no_grad()
    def start(self, batch: Sequence[Sequence[str]]) -> tuple[Scorer, States]:
        """One batch, encoded and ready to be rolled out."""
        lengths = np.array([len(forms) for forms in batch], np.int32)
        features = np.zeros((len(batch), lengths.max() + 1, FEATURES), np.int32)
        for row, forms in enumerate(batch):
            features[row, : len(forms) + 1] = self.lexicon.encode(forms)
        return self.network.eval().bind(features, lengths), initial_states(lengths, SWAPS_PER_WORD)

    def tree(self, states: States, row: int) -> Tree:
        root = int(states.lengths[row])
        heads = [0 if head == root else head + 1 for head in states.heads[row, :root].tolist()]
        return heads, [self.lexicon.deprels[label] for label in states.labels[row, :root].tolist()]


def untrained_model(config: Config, corpus: Corpus) -> Model:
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
