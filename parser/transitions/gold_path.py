"""Training states without a model: the gold path, and error states one wrong step off it."""

import numpy as np

from parser.kernels.compiling import kernel, leaf_kernel
from parser.transitions.oracle import CORRECT, ILLEGAL, WRONG, Gold, cost_of, judge
from parser.transitions.states import TRANSITIONS, States, copy_row, label_count, unfinished
from parser.transitions.systems import apply, legal_actions
from parser.transitions.windows import Slots, read_places, read_window

ANY = 1  # label: nothing that the network reads depends on it


@kernel
def walk(
    states: States, strayed: States, gold: Gold, slots: Slots, placed: bool, actions: int, draws: np.ndarray
) -> tuple[list[np.ndarray], ...]:
    """Step by step: the rows, their windows, their places if `placed`, and their verdicts.

    `strayed` is room for a copy of `states`, and `draws` [B, steps, 2] are uniform and used in a cycle.
    An odd number of `actions` ends with the error class (Vaswani and Sagae 2016). Then each step is followed
    by one of the states that a wrong transition leads to, where that class is the one correct answer.
    """
    actives, windows = [], []  # Numba types no more than three at once
    places, all_verdicts = [], []
    active, labels, step = unfinished(states), label_count(actions), 0
    while len(active):
        actives.append(active)
        windows.append(read_window(states, active, slots))
        places.append(read_places(states, active if placed else active[:0]))
        verdicts, erred = np.empty((len(active), actions), np.uint8), np.zeros(len(active), np.bool_)
        for row, b in enumerate(active):
            judge(states, gold, b, verdicts[row])
            if actions % 2:
                verdicts[row, -1] = WRONG
                wrong = _draw(states, b, verdicts[row], False, draws[b, step % draws.shape[1], 0])
                if wrong < TRANSITIONS:
                    erred[row] = True
                    copy_row(states, b, strayed, b)
                    apply(strayed, b, wrong, ANY)
            right = _draw(states, b, verdicts[row], True, draws[b, step % draws.shape[1], 1])
            cost_of(states, gold, b, right, True)
            apply(states, b, right, ANY)
        all_verdicts.append(verdicts)
        if erred.any():
            astray = active[erred]
            actives.append(astray)
            windows.append(read_window(strayed, astray, slots))
            places.append(read_places(strayed, astray if placed else astray[:0]))
            all_verdicts.append(_error_verdicts(strayed, astray, actions, labels))
        active, step = unfinished(states), step + 1
    return actives, windows, places, all_verdicts


@leaf_kernel
def _is_choice(states: States, b: int, verdicts: np.ndarray, transition: int, correct: bool) -> bool:
    first, end = legal_actions(states, b, transition, label_count(len(verdicts)))
    found = False
    for action in range(first, end):
        found |= verdicts[action] == CORRECT
    return first < end and found == correct


@leaf_kernel
def _draw(states: States, b: int, verdicts: np.ndarray, correct: bool, draw: float) -> int:
    """One of the correct transitions or one of the wrong ones, or TRANSITIONS if there is none."""
    count = 0
    for transition in range(TRANSITIONS):
        count += _is_choice(states, b, verdicts, transition, correct)
    chosen = int(draw * count)
    for transition in range(TRANSITIONS):
        chosen -= _is_choice(states, b, verdicts, transition, correct)
        if chosen < 0:
            return transition
    return TRANSITIONS


@kernel
def _error_verdicts(states: States, active: np.ndarray, actions: int, labels: int) -> np.ndarray:
    verdicts = np.full((len(active), actions), ILLEGAL, np.uint8)
    for row, b in enumerate(active):
        for transition in range(TRANSITIONS):
            first, end = legal_actions(states, b, transition, labels)
            verdicts[row, first:end] = WRONG
        verdicts[row, -1] = CORRECT
    return verdicts
