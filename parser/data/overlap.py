"""Telling the same sentence in two splits, so that what is scored is never trained on."""

import hashlib
from collections.abc import Container, Iterable

from pydantic import BaseModel

from parser.data.conllu.sentences import Sentence
from parser.data.lexicon import canonical
from parser.errors import InputError


def wording_hash(sentence: Sentence) -> str:
    return hashlib.blake2b(canonical("\t".join(sentence.wording)).encode(), digest_size=8).hexdigest()


def apart_from(hashes: Container[str], sentences: Iterable[Sentence]) -> list[Sentence]:
    return [sentence for sentence in sentences if wording_hash(sentence) not in hashes]


class Seen(BaseModel, frozen=True, extra="forbid"):
    """Hashes of the sentences that a model and its parents had."""

    train: list[str] = []
    dev: list[str] = []
    complete: bool = True  # False if one of those models kept no hashes

    @classmethod
    def joined(cls, parts: list["Seen"]) -> "Seen":
        return cls(
            train=sorted({own for part in parts for own in part.train}),
            dev=sorted({own for part in parts for own in part.dev}),
            complete=all(part.complete for part in parts),
        )

    def scorable(self, dev: list[Sentence]) -> list[Sentence]:
        """The sentences that were not trained on."""
        if not (unseen := apart_from(set(self.train), dev)):
            raise InputError(
                f"The model has trained on every sentence of {dev[0].source}. Give another --dev."
            )
        return unseen
