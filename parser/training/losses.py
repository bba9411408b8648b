"""Losses of S states, each [S], from action scores and the oracle's verdicts, both [S, actions]."""

from collections.abc import Callable

import torch
from torch import Tensor

from parser.config.schema import Config
from parser.transitions.oracle import CORRECT, ILLEGAL, WRONG

EXCLUDED = -1e9  # finite, so that a state with no wrong action gives no NaN


def cross_entropy(scores: Tensor, verdicts: Tensor, config: Config) -> Tensor:
    """-log of the probability that the legal actions' softmax gives to all correct actions together."""
    among_legal = torch.where(verdicts != ILLEGAL, scores, EXCLUDED).log_softmax(1)
    among_correct = torch.where(verdicts == CORRECT, scores, EXCLUDED).log_softmax(1)
    # For any one correct action a, p(all correct) = p(a | legal) / p(a | correct). The fused
    # log_softmax is several times faster than logsumexp.
    best = among_correct.argmax(1, keepdim=True)
    return (among_correct.gather(1, best) - among_legal.gather(1, best)).squeeze(1)


def margin(scores: Tensor, verdicts: Tensor, config: Config) -> Tensor:
    """max(0, margin + best wrong - best correct)"""
    wrong = torch.where(verdicts == WRONG, scores, EXCLUDED).max(1).values
    correct = torch.where(verdicts == CORRECT, scores, EXCLUDED).max(1).values
    return (config.margin + wrong - correct).clamp(min=0)


LOSSES: dict[str, Callable[[Tensor, Tensor, Config], Tensor]] = {
    "cross-entropy": cross_entropy,
    "margin": margin,
}
