"""Beam search for a batch in lockstep. A hypothesis scores the sum of its actions' log-probabilities.

With SWAP, hypotheses differ in length, and after equally many actions one that has swapped has only put its
decisions off. So they are kept level by progress instead: words shifted for the first time, plus arcs. Every
parse ends at twice its length. Only the hypotheses with the least progress move, and the others wait.
"""

import math
from typing import NamedTuple

import numpy as np

from parser.heads.transition.systems.legality import apply, legal_actions
from parser.heads.transition.systems.states import (
    BUFFER,
    FINISHED,
    NOTHING,
    SHIFT,
    TRANSITIONS,
    States,
    copy_row,
    peek,
    repeated,
    split_action,
)
from parser.kernels.compiling import kernel, leaf_kernel

NEGLIGIBLE = -16.0  # a score this far below the best adds less to a softmax than its rounding


class Beam(NamedTuple):
    """A sentence's hypothesis of rank r is row r * B + sentence, the best first."""

    states: States
    counts: np.ndarray  # [B], of hypotheses
    scores: np.ndarray  # [rows]
    shifted: np.ndarray  # [rows]: words that have been on the stack
    parents: np.ndarray  # [rows]: the row that it had before the last move
    actions: np.ndarray  # [rows]: its last move, or NOTHING if it waited


def start_beam(states: States, width: int) -> Beam:
    rows = width * states.batch_size
    integers = (np.zeros(rows, np.int64) for _ in range(3))
    return Beam(repeated(states, width), np.ones(states.batch_size, np.int64), np.zeros(rows), *integers)


def keep_best(beam: Beam, states: States) -> None:
    for ours, theirs in zip(beam.states.arrays, states.arrays, strict=True):
        theirs[:] = ours[: states.batch_size]


@kernel
def movers(beam: Beam) -> np.ndarray:
    """The rows that move next, in ascending order. There are none once every hypothesis has ended."""
    states, batch = beam.states, beam.states.batch_size
    moving = np.zeros(len(beam.scores), np.bool_)
    for b in range(batch):
        least = end = 2 * states.lengths[b]
        for row in range(b, beam.counts[b] * batch, batch):
            least = min(least, beam.shifted[row] + states.sizes[row, FINISHED])
        for row in range(b, beam.counts[b] * batch, batch):
            moving[row] = least < end and beam.shifted[row] + states.sizes[row, FINISHED] == least
    return np.nonzero(moving)[0]


@kernel
def advance(beam: Beam, active: np.ndarray, scores: np.ndarray, after: Beam) -> None:
    """Fill `after` with the best of the `active` rows' successors and of the rows that wait.

    A transition offers its best label alone: labels change no later score, so the others could not win.
    """
    states, batch, labels = beam.states, beam.states.batch_size, beam.states.actions.labels
    scored = np.full(len(beam.scores), NOTHING)
    for index, row in enumerate(active):
        scored[row] = index
    best = np.empty(TRANSITIONS, np.int64)
    for b in range(batch):
        after.counts[b] = 0
        for row in range(b, beam.counts[b] * batch, batch):
            if scored[row] == NOTHING:
                _offer(after, b, beam.scores[row], row, NOTHING)
                continue
            own = scores[scored[row]]
            total = _best_actions(states, row, own, best)
            for action in best:
                if action != NOTHING:
                    _offer(after, b, beam.scores[row] + (own[action] - total), row, int(action))
        for row in range(b, after.counts[b] * batch, batch):
            parent = after.parents[row]
            copy_row(states, parent, after.states, row)
            after.shifted[row] = beam.shifted[parent]
            if after.actions[row] != NOTHING:
                transition, label = split_action(after.actions[row], labels)
                if transition == SHIFT and peek(states, parent, BUFFER, 0) == beam.shifted[parent]:
                    after.shifted[row] += 1
                apply(after.states, row, transition, label)


@leaf_kernel
def _best_actions(states: States, b: int, scores: np.ndarray, best: np.ndarray) -> float:
    """Fill in each transition's best legal action, and return the log of the softmax's denominator.

    That covers the legal actions, and the error class if there is one, which so drains a bad path.
    """
    has_error_class = states.actions.error_class
    top = float(scores[-1]) if has_error_class else -math.inf
    for transition in range(TRANSITIONS):
        first, end = legal_actions(states, b, transition)
        best[transition] = first if first < end else NOTHING
        for action in range(first, end):
            if scores[action] > scores[best[transition]]:
                best[transition] = action
        if first < end:
            top = max(top, scores[best[transition]])
    total = math.exp(scores[-1] - top) if has_error_class else 0.0
    for transition in range(TRANSITIONS):
        first, end = legal_actions(states, b, transition)
        for action in range(first, end):
            if scores[action] - top > NEGLIGIBLE:
                total += math.exp(np.float32(scores[action] - top))
    return top + math.log(total) if total > 0 else top


@leaf_kernel
def _offer(beam: Beam, b: int, score: float, parent: int, action: int) -> None:
    """Put a candidate in its position among the sentence's best. Of equals, the earlier stays ahead."""
    batch, rows = beam.states.batch_size, len(beam.scores)
    row = b + beam.counts[b] * batch
    beam.counts[b] += row < rows
    while row >= batch and score > beam.scores[row - batch]:
        if row < rows:
            above = row - batch
            beam.scores[row], beam.parents[row] = beam.scores[above], beam.parents[above]
            beam.actions[row] = beam.actions[above]
        row -= batch
    if row < rows:
        beam.scores[row], beam.parents[row], beam.actions[row] = score, parent, action
