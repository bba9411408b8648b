"""Losses of S states, each [S], from action scores and the oracle's verdicts, both [S, actions]."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from parser.devices import on_device
from parser.heads.transition.systems.oracle import CORRECT, ILLEGAL, WRONG
from parser.heads.transition.systems.states import NOTHING
from parser.heads.transition.systems.steps import best_action
from parser.kernels.compiling import kernel

EXCLUDED = -1e9  # finite, so that no gradient is NaN


def cross_entropy(scores: Tensor, verdicts: Tensor, margin: float) -> Tensor:
    """-log of the probability that the legal actions' softmax gives to all correct actions together."""
    among_legal = torch.where(verdicts != ILLEGAL, scores, EXCLUDED).log_softmax(1)
    among_correct = torch.where(verdicts == CORRECT, scores, EXCLUDED).log_softmax(1)
    # For any one correct action a, p(all correct) = p(a | legal) / p(a | correct). The fused
    # log_softmax is several times faster than logsumexp.
    best = among_correct.argmax(1, keepdim=True)
    return (among_correct.gather(1, best) - among_legal.gather(1, best)).squeeze(1)


def max_margin(scores: Tensor, verdicts: Tensor, margin: float) -> Tensor:
    """max(0, margin + best wrong - best correct)"""
    rivals = on_device(_rivals(scores.detach().cpu().numpy(), verdicts.cpu().numpy()), scores.device)
    wrong, correct = scores.gather(1, rivals).unbind(1)
    return (margin + wrong - correct).clamp(min=0) * (rivals[:, 0] != rivals[:, 1])


@kernel
def _rivals(scores: np.ndarray, verdicts: np.ndarray) -> np.ndarray:
    """[S, 2]: each state's best wrong action and its best correct one, which stands in if none is wrong."""
    rivals = np.empty((len(scores), 2), np.int64)
    for row in range(len(scores)):
        wrong = best_action(scores[row], verdicts[row], WRONG)
        correct = best_action(scores[row], verdicts[row], CORRECT)
        rivals[row, 0], rivals[row, 1] = correct if wrong == NOTHING else wrong, correct
    return rivals


LOSSES: dict[str, Callable[[Tensor, Tensor, float], Tensor]] = {
    "cross-entropy": cross_entropy,
    "margin": max_margin,
}
