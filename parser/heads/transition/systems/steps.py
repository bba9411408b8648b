"""One lockstep move of a batch: choose the `active` states' actions, and apply them."""

from typing import NamedTuple

import numpy as np

from parser.heads.transition.systems.legality import apply, legal_actions
from parser.heads.transition.systems.oracle import CORRECT, WRONG, Gold, cost_of, judge
from parser.heads.transition.systems.states import NOTHING, SWAP, TRANSITIONS, States, split_action
from parser.kernels.compiling import kernel, leaf_kernel


class Exploration(NamedTuple):
    """The gold trees of a rollout in training, and when it may leave them."""

    gold: Gold
    needed_lead: np.ndarray  # [B, steps], used in a cycle: what the best correct action must lead by


@kernel
def follow_model(states: States, active: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Take each state's best legal action, and return those actions."""
    labels = states.actions.labels
    actions = np.empty(len(active), np.int64)
    for row, b in enumerate(active):
        best = NOTHING
        for transition in range(TRANSITIONS):
            first, end = legal_actions(states, b, transition)
            for action in range(first, end):
                if best == NOTHING or scores[row, action] > scores[row, best]:
                    best = action
        transition, label = split_action(best, labels)
        apply(states, b, transition, label)
        actions[row] = best
    return actions


@leaf_kernel
def best_action(scores: np.ndarray, verdicts: np.ndarray, verdict: int) -> int:
    best = NOTHING
    for action in range(len(scores)):
        if verdicts[action] == verdict and (best == NOTHING or scores[action] > scores[best]):
            best = action
    return best


@kernel
def follow_oracle(
    states: States, exploration: Exploration, step: int, active: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """Take each state's best correct action, and return the verdicts [active, actions].

    Where the best correct action leads the best wrong one by less than is needed, take the wrong one,
    unless that makes a wrong SWAP or skips a needed one.
    """
    labels = states.actions.labels
    gold, needed_lead = exploration.gold, exploration.needed_lead[:, step % exploration.needed_lead.shape[1]]
    verdicts = np.empty(scores.shape, np.uint8)
    for row, b in enumerate(active):
        judge(states, gold, b, verdicts[row])
        action = best_action(scores[row], verdicts[row], CORRECT)
        wrong = best_action(scores[row], verdicts[row], WRONG)
        may_explore = wrong != NOTHING and wrong != SWAP and action != SWAP
        if may_explore and scores[row, action] - scores[row, wrong] < needed_lead[b]:
            action = wrong
        transition, label = split_action(action, labels)
        cost_of(states, gold, b, transition, True)
        apply(states, b, transition, label)
    return verdicts
