"""Joining trained models: whether they can vote together, and the one method that weighs them."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from parser.data.conllu.sentences import Sentence
from parser.decoding.dev import DevVotes, attachment_score, is_same_dev, pooled_dev
from parser.decoding.selection import select
from parser.errors import InputError
from parser.evaluation.objective import LAS, Objective
from parser.evaluation.scores import universal
from parser.model.description import StoredModel
from parser.model.dev_votes import batches_of, load_dev_votes

LEAST_SHARED = 0.8  # of the relations of the model that knows fewer, subtypes aside


class Joined(NamedTuple):
    """The scores are on dev."""

    votes: Sequence[DevVotes]  # of each member
    weights: list[float]
    las: float
    uas: float
    score: float  # by the objective
    unseen_gain: float  # over the best member, on sentences that chose neither; 0 with given weights


def join(
    votes: Sequence[DevVotes],
    weights: list[float] | None = None,
    objective: Objective = LAS,
    dev: Sequence[Sentence] = (),
    is_allowed: Callable[[Iterable[int]], bool] = lambda indices: True,
) -> Joined:
    """Choose the weights, unless they are given. Any metric but LAS needs the `dev` that was voted on."""
    gold, lengths = list(chain(*batches_of(dev))) if dev else [], [batch.votes.lengths for batch in votes[0]]
    words = objective.words_by_sentence(gold) if gold else np.concatenate(lengths)

    def right(own: DevVotes) -> np.ndarray:
        if objective.metric == "las":
            sentences = np.repeat(np.arange(len(words)), words)
            return np.bincount(sentences, np.concatenate([batch.right() for batch in own]))
        trees = chain(*(batch.votes.trees() for batch in own))
        return objective.right_by_sentence(gold, list(map(Sentence.annotated, gold, trees)))

    gain, weights = 0.0, weights if votes[1:] else [1.0]
    if weights is None:
        chosen, gain = select(votes, right, words, is_allowed)
        weights = [chosen.get(index, 0.0) for index in range(len(votes))]
    pooled = pooled_dev(votes, weights)
    score = float(100 * right(pooled).sum() / words.sum())
    return Joined(
        votes, weights, attachment_score(pooled), attachment_score(pooled, labelled=False), score, gain
    )


def require_one_scheme(models: Sequence[StoredModel]) -> None:
    lexicons = [model.description.lexicon for model in models]
    schemes = [(set(own["roots"]), set(map(universal, own["deprels"]))) for own in lexicons]
    first_roots, first = schemes[0]
    for model, (roots, deprels) in zip(models, schemes, strict=True):
        if not roots & first_roots or len(deprels & first) < LEAST_SHARED * min(len(deprels), len(first)):
            raise InputError(
                f"{models[0].folder} and {model.folder} label their arcs differently, so they cannot vote "
                f"together. Only one has: {', '.join(sorted(deprels ^ first or roots ^ first_roots)[:8])}."
            )


def own_votes(models: Sequence[StoredModel]) -> list[DevVotes]:
    """On the dev that all were trained with."""
    found: list[DevVotes] = []
    for model in models:
        if (votes := load_dev_votes(model.folder)) is None:
            raise InputError(f"{model.folder} keeps no votes on dev to weigh it by. Give --dev FILE.")
        if found and not is_same_dev(found[0], votes):
            raise InputError(
                f"{models[0].folder} and {model.folder} had different dev sets. Give one for all with --dev."
            )
        found.append(votes)
    return found
