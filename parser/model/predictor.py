"""What a single model and an ensemble have in common: parsing a stream of sentences in batches."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch

from parser.data.analyses import cells_of
from parser.data.batching import batch_by_length
from parser.data.conllu.reading import partial_trees
from parser.data.conllu.sentences import NO_HEAD, NO_TAG, Annotation, Sentence, Words
from parser.decoding.completion import completed
from parser.decoding.confidence import Calibration
from parser.decoding.votes import Votes
from parser.devices import flushed_denormals
from parser.errors import interruptible
from parser.model.fillable import COLUMNS, Reason
from parser.model.filling import Guesses, Kept

BATCH_WORDS = 2000  # fewer under a wide beam, so that memory stays the same
CHUNK_LINES = 20_000  # how much of a stream is held, and sorted into batches, at a time
CONFIDENCE = "Confidence"  # its key in MISC

log = logging.getLogger("arcsweep")


class Opinion(NamedTuple):
    """On a batch."""

    votes: Votes  # on the trees
    others: list[Annotation]  # any columns that the model always fills
    guess: Callable[[set[str], Kept], Guesses]  # for further columns, in agreement with the kept cells


class Request(NamedTuple):
    """What is wanted besides a tree."""

    fill: Collection[str] = ()  # columns
    calibration: Calibration | None = None  # with which each word gets a CONFIDENCE
    keep_annotated: bool = False


TREE_ALONE = Request()


class Predictor(ABC):
    beam: int
    reads_tags: bool  # the input's UPOS
    has_tagger: bool  # which always fills UPOS

    @property
    @abstractmethod
    def unlearned(self) -> dict[str, Reason]:
        """The columns that no head has learned."""

    @property
    def unfillable(self) -> dict[str, Reason]:
        return {name: why for name, why in self.unlearned.items() if name != "UPOS" or not self.has_tagger}

    @property
    def fillable(self) -> set[str]:
        return set(COLUMNS) - self.unfillable.keys()

    @abstractmethod
    def vote(self, batch: Words, tags: Words | None, with_path: bool) -> Opinion: ...

    @abstractmethod
    def scores(self, gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, float]: ...

    def annotate(self, batch: Words, tags: Words | None) -> list[Annotation]:
        return self._as_requested(batch, tags, TREE_ALONE, None)

    def parse(self, sentences: Iterable[Sentence], request: Request = TREE_ALONE) -> Iterator[Sentence]:
        """The sentences in their order, with the predicted columns. Memory does not grow with the stream."""
        absent: set[str] = set()
        for chunk in _chunks(partial_trees(sentences) if request.keep_annotated else sentences):
            annotations = self.predict([s.forms for s in chunk], self.given_tags(chunk), request, chunk)
            for sentence, annotation in zip(chunk, annotations, strict=True):
                absent.update(column for column in request.fill if column not in sentence.columns.names)
                if request.calibration:
                    annotation["MISC"] = sentence.misc_with(CONFIDENCE, annotation.pop(CONFIDENCE))
                elif any(CONFIDENCE in line for line in sentence.lines):
                    changed = changed_arcs(sentence.column("HEAD"), sentence.column("DEPREL"), annotation)
                    annotation["MISC"] = sentence.misc_without(CONFIDENCE, changed)
                yield sentence.annotated(annotation)
        if absent:
            log.warning("`# global.columns` lacks %s, so that is not filled.", " and ".join(sorted(absent)))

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
        """`given` are the sentences with the input's cells. To keep their arcs, they are partial trees."""
        annotations: list[Annotation] = [{} for _ in sentences]
        lengths = np.array([len(forms) for forms in sentences], np.int32)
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
        votes, others, guess = self.vote(batch, tags, request.calibration is not None)
        if given and request.keep_annotated:
            votes = completed(votes, given)
        found = [other | tree for other, tree in zip(others, votes.trees(), strict=True)]
        if columns := set(request.fill) - self.unlearned.keys():
            kept = _kept(found, given, columns, request.keep_annotated)
            for column, own in guess(columns, kept).items():
                values = (guess.value for guess in own)
                for annotation, forms in zip(found, batch, strict=True):
                    annotation[column] = list(islice(values, len(forms)))
        if request.calibration:
            for annotation, forms, chances in zip(
                found, batch, request.calibration.chances(votes).tolist(), strict=True
            ):
                annotation[CONFIDENCE] = [f"{chance:.2f}" for chance in chances[: len(forms)]]
        if given and request.keep_annotated:
            for annotation, tree in zip(found, given, strict=True):
                _keep(annotation, tree)
        return found


def _kept(found: list[Annotation], given: Sequence[Sentence] | None, guessed: set[str], keep: bool) -> Kept:
    """The input's cells that nothing overwrites, and a tagger's UPOS unless a guess overwrites that."""
    kept: Kept = {column: [] for column in COLUMNS}
    for index, annotation in enumerate(found):
        blank = ["_"] * len(annotation["HEAD"])
        for column, cells in kept.items():
            stays = keep or not (column in guessed or column in annotation)
            theirs = cells_of(given[index], column) if given and stays else blank
            ours = blank if column in guessed else annotation.get(column, blank)
            cells += [own if cell == "_" else cell for cell, own in zip(theirs, ours, strict=True)]
    return kept


def changed_arcs(heads: Iterable[object], deprels: Iterable[object], annotation: Annotation) -> set[int]:
    """The words whose head or relation is no longer this. A CONFIDENCE that they had is out of date."""
    arcs = zip(heads, deprels, annotation["HEAD"], annotation["DEPREL"], strict=True)
    return {word for word, (head, deprel, *new) in enumerate(arcs) if [str(head), deprel] != [*map(str, new)]}


def _keep(annotation: Annotation, given: Sentence) -> None:
    """Puts back the input's cells. Its heads are in the tree already."""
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
