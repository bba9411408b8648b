"""What a single model and an ensemble have in common: parsing a stream of sentences in batches."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch

from parser.data.batching import batch_by_length
from parser.data.conllu.sentences import Annotation, Sentence, Words
from parser.decoding.confidence import Calibration
from parser.decoding.votes import Votes
from parser.devices import flushed_denormals
from parser.errors import interruptible

BATCH_WORDS = 2000  # fewer under a wide beam, so that memory stays the same
CHUNK_LINES = 20_000  # how much of a stream is held, and sorted into batches, at a time
CONFIDENCE = "Confidence"  # its key in MISC


class Predictor(ABC):
    beam: int
    reads_tags: bool  # the input's UPOS

    @abstractmethod
    def vote(self, batch: Words, tags: Words | None, with_path: bool) -> tuple[Votes, list[Annotation]]:
        """On the trees. Any other columns that it fills come beside the votes."""

    @abstractmethod
    def scores(self, gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, float]: ...

    def annotate(self, batch: Words, tags: Words | None) -> list[Annotation]:
        votes, others = self.vote(batch, tags, with_path=False)
        return [other | tree for other, tree in zip(others, votes.trees(), strict=True)]

    def parse(
        self, sentences: Iterable[Sentence], calibration: Calibration | None = None
    ) -> Iterator[Sentence]:
        """The sentences in their order, with the predicted columns. Memory does not grow with the stream."""
        for chunk in _chunks(sentences):
            annotations = self.predict([s.forms for s in chunk], self.given_tags(chunk), calibration)
            for sentence, annotation in zip(chunk, annotations, strict=True):
                if calibration:
                    annotation["MISC"] = sentence.misc_with(CONFIDENCE, annotation.pop(CONFIDENCE))
                yield sentence.annotated(annotation)

    def given_tags(self, sentences: Sequence[Sentence]) -> Words | None:
        """The input's UPOS, if this model reads it."""
        return [sentence.required_tags("gold") for sentence in sentences] if self.reads_tags else None

    @interruptible()
    @flushed_denormals()
    @torch.no_grad()
    def predict(
        self, sentences: Words, tags: Words | None = None, calibration: Calibration | None = None
    ) -> list[Annotation]:
        """With a `calibration`, each word also gets a CONFIDENCE."""
        annotations: list[Annotation] = [{} for _ in sentences]
        lengths = np.array([len(forms) for forms in sentences], np.int32)
        for batch in batch_by_length(np.maximum(lengths, 1), BATCH_WORDS // max(1, self.beam // 4)):
            given = [sentences[i] for i in batch], tags and [tags[i] for i in batch]
            found = self._with_confidence(*given, calibration) if calibration else self.annotate(*given)
            for i, annotation in zip(batch.tolist(), found, strict=True):
                annotations[i] = annotation
        return annotations

    def _with_confidence(
        self, batch: Words, tags: Words | None, calibration: Calibration
    ) -> list[Annotation]:
        votes, others = self.vote(batch, tags, with_path=True)
        return [
            other | tree | {CONFIDENCE: [f"{chance:.2f}" for chance in chances[: len(forms)]]}
            for forms, other, tree, chances in zip(
                batch, others, votes.trees(), calibration.chances(votes).tolist(), strict=True
            )
        ]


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
