"""Looking into a model as it parses a few sentences: its steps, and its attention."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

import torch

from parser.data.conllu.sentences import Sentence, Words
from parser.errors import interruptible
from parser.model.model import Model
from parser.model.predictor import Predictor

FORMAT = 1  # of a trace, which is only written
SAMPLE_SIZE, SAMPLE_LENGTH, MAX_SAMPLE_LENGTH = 3, 12, 60
MEASURED_SENTENCES, MEASURED_WORDS = 32, 40


class TracedSentence(TypedDict):
    """In a step, tokens count from 0, and the root is the one after the last word."""

    words: list[str]
    heads: list[int]
    deprels: list[str]
    steps: list[dict[str, Any]]  # none without transitions
    arcs: NotRequired[list[list[float]]]  # the votes of each word for each token as its head
    chosen: NotRequired[list[int]]  # the token that those made each word's head
    voted: NotRequired[dict[str, list[Any]]]  # `heads` and `deprels` as parsed, if votes follow the steps


class Trace(TypedDict):
    format: int
    sentences: list[TracedSentence]


def attends(model: Model) -> bool:
    return any(head.attends for head in model.network.each_head())


def has_trace(model: Model) -> bool:
    """Whether a sweep keeps one."""
    return attends(model) or model.network.decoder.shows_arcs


def attention_measures(model: Model, dev: Sequence[Sentence]) -> dict[str, float]:
    """On an evenly spaced sample."""
    if not attends(model):
        return {}
    sample = dev[:: max(1, len(dev) // MEASURED_SENTENCES)][:MEASURED_SENTENCES]
    encoded = model.encode(*beginnings(model, sample, MEASURED_WORDS))
    return {k: v for head in model.network.each_head() for k, v in head.attention_measures(encoded).items()}


def sample_trace(model: Model, dev: Sequence[Sentence]) -> Trace:
    """Of a few sentences that fit a picture. Which they are depends on the data alone."""
    closest = sorted(dev, key=lambda sentence: abs(len(sentence) - SAMPLE_LENGTH))[:SAMPLE_SIZE]
    return trace(model, *beginnings(model, closest, MAX_SAMPLE_LENGTH))


def beginnings(model: Predictor, sentences: Sequence[Sentence], words: int) -> tuple[Words, Words | None]:
    """What the model reads of each sentence's first words."""
    tags = model.given_tags(sentences)
    return [sentence.forms[:words] for sentence in sentences], tags and [own[:words] for own in tags]


@interruptible()
@torch.no_grad()
def trace(model: Predictor, sentences: Words, tags: Words | None = None) -> Trace:
    traced = [_trace_one(model, forms, tags and [tags[index]]) for index, forms in enumerate(sentences)]
    return Trace(format=FORMAT, sentences=traced)


def _trace_one(model: Predictor, forms: Sequence[str], tags: Words | None) -> TracedSentence:
    if isinstance(model, Model):
        tree, steps = model.network.decoder.explain(model.encode([forms], tags))
    else:
        [tree], steps = model.annotate([forms], tags), []
    traced = TracedSentence(words=list(forms), heads=tree["HEAD"], deprels=tree["DEPREL"], steps=steps)
    if not isinstance(model, Model) or model.network.decoder.shows_arcs:
        votes = model.vote([forms], tags, with_path=False).votes
        traced["arcs"] = votes.arcs[0, :-1].astype(float).round(4).tolist()
        traced["chosen"] = votes.heads[0, :-1].tolist()
        if steps:
            [voted] = votes.trees()
            traced["voted"] = {"heads": voted["HEAD"], "deprels": voted["DEPREL"]}
    return traced
