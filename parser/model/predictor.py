"""What a single model and an ensemble have in common: parsing a stream of sentences in batches."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch

from parser.data.batching import batch_by_length
from parser.data.conllu.reading import partial_tree
from parser.data.conllu.sentences import NO_HEAD, NO_TAG, Annotation, Sentence, Words
from parser.decoding.completion import completed
from parser.decoding.confidence import Calibration
from parser.decoding.votes import Votes
from parser.devices import flushed_denormals
from parser.errors import interruptible
from parser.model.filling import COLUMNS, Guesses

BATCH_WORDS = 2000  # fewer under a wide beam, so that memory stays the same
CHUNK_LINES = 20_000  # how much of a stream is held, and sorted into batches, at a time
CONFIDENCE = "Confidence"  # its key in MISC


class Opinion(NamedTuple):
    """On a batch."""

    votes: Votes  # on the trees
    others: list[Annotation]  # any columns that the model always fills
    guesses: Guesses  # those that it was asked to


class Request(NamedTuple):
    """What is wanted besides a tree."""

    fill: Collection[str] = ()  # columns
    calibration: Calibration | None = None  # with which each word gets a CONFIDENCE
    keep_annotated: bool = False


TREE_ALONE = Request()


class Predictor(ABC):
    beam: int
    reads_tags: bool  # the input's UPOS

    @property
    @abstractmethod
    def fillable(self) -> set[str]:
        """The columns that it can fill on request."""

    @abstractmethod
    def vote(
        self, batch: Words, tags: Words | None, with_path: bool, fill: Collection[str] = ()
    ) -> Opinion: ...

    @abstractmethod
    def scores(self, gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, float]: ...

    def annotate(self, batch: Words, tags: Words | None) -> list[Annotation]:
        return self._as_requested(batch, tags, TREE_ALONE, None)

    def parse(self, sentences: Iterable[Sentence], request: Request = TREE_ALONE) -> Iterator[Sentence]:
        """The sentences in their order, with the predicted columns. Memory does not grow with the stream."""
        for chunk in _chunks(sentences):
            given = list(map(partial_tree, chunk)) if request.keep_annotated else None
            annotations = self.predict([s.forms for s in chunk], self.given_tags(chunk), request, given)
            for sentence, annotation in zip(chunk, annotations, strict=True):
                if request.calibration:
                    annotation["MISC"] = sentence.misc_with(CONFIDENCE, annotation.pop(CONFIDENCE))
                yield sentence.annotated(annotation)

    def given_tags(self, sentences: Sequence[Sentence]) -> Words | None:
        """The input's UPOS, if this model reads it."""
        return [sentence.required_tags("gold") for sentence in sentences] if self.reads_tags else None

    @interruptible()
    @flushed_denormals()
    @torch.no_grad()
    def predict(
        self,
        sentences: Words,
        tags: Words | None = None,
        request: Request = TREE_ALONE,
        given: Sequence[Sentence] | None = None,
    ) -> list[Annotation]:
        """`given` are the sentences as partial trees, if what they have is to be kept."""
        annotations: list[Annotation] = [{} for _ in sentences]
        lengths = np.array([len(forms) for forms in sentences], np.int32)
        tags = [tree.tags for tree in given] if given else tags
        for batch in batch_by_length(np.maximum(lengths, 1), BATCH_WORDS // max(1, self.beam // 4)):
            own = [sentences[i] for i in batch], tags and [tags[i] for i in batch]
            if request == TREE_ALONE:
                found = self.annotate(*own)
            else:
                found = self._as_requested(*own, request, given and [given[i] for i in batch])
            for i, annotation in zip(batch.tolist(), found, strict=True):
                annotations[i] = annotation
        return annotations

    def _as_requested(
        self, batch: Words, tags: Words | None, request: Request, given: Sequence[Sentence] | None
    ) -> list[Annotation]:
        votes, others, guesses = self.vote(batch, tags, request.calibration is not None, request.fill)
        if given:
            votes = completed(votes, given)
        found = [other | tree for other, tree in zip(others, votes.trees(), strict=True)]
        for column, own in guesses.items():
            values = (guess.value for guess in own)
            for annotation, forms in zip(found, batch, strict=True):
                annotation[column] = list(islice(values, len(forms)))
        if request.calibration:
            for annotation, forms, chances in zip(
                found, batch, request.calibration.chances(votes).tolist(), strict=True
            ):
                annotation[CONFIDENCE] = [f"{chance:.2f}" for chance in chances[: len(forms)]]
        for annotation, tree in zip(found, given or [], strict=False):
            _keep(annotation, tree)
        return found


def _keep(annotation: Annotation, given: Sentence) -> None:
    """The heads are kept already."""
    for column in annotation.keys() & {"DEPREL", *COLUMNS}:
        cells = zip(given.column(column), annotation[column], strict=True)
        annotation[column] = [ours if theirs.strip() in NO_TAG else theirs for theirs, ours in cells]
    for word in range(len(given)) if CONFIDENCE in annotation else []:
        if given.heads[word] != NO_HEAD and given.deprels[word] != "_":
            annotation[CONFIDENCE][word] = "1.00"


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
