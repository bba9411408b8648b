"""Training states without a model: the gold path, and error states one wrong step off it."""

import numpy as np

from parser.heads.transition.systems.legality import apply, legal_actions
from parser.heads.transition.systems.oracle import CORRECT, ILLEGAL, WRONG, Gold, cost_of, judge
from parser.heads.transition.systems.states import FIRST_ARC_ACTION, TRANSITIONS, States, copy_row, unfinished
from parser.heads.transition.systems.windows import Slots, read_positions, read_window
from parser.kernels.compiling import kernel, leaf_kernel

ANY = 1  # label: nothing that the network reads depends on it


@kernel
def walk(
    states: States, errors: States, gold: Gold, slots: Slots, with_positions: bool, draws: np.ndarray
) -> tuple[list[np.ndarray], ...]:
    """Step by step: the rows, their windows, their positions if `with_positions`, and their verdicts.

    `errors` is room for a copy of `states`, and `draws` [B, steps, 2] are uniform and used in a cycle.
    With the error class (Vaswani and Sagae 2016), each step is followed by one of the states that a wrong
    transition leads to, where that class is the one correct answer.
    """
    actives, windows = [], []  # Numba types no more than three at once
    positions, all_verdicts = [], []
    active, step = unfinished(states), 0
    actions = FIRST_ARC_ACTION + 2 * states.actions.labels + states.actions.error_class
    while len(active):
        actives.append(active)
        windows.append(read_window(states, active, slots))
        positions.append(read_positions(states, active if with_positions else active[:0]))
        verdicts, erred = np.empty((len(active), actions), np.uint8), np.zeros(len(active), np.bool_)
        for row, b in enumerate(active):
            judge(states, gold, b, verdicts[row])
            if states.actions.error_class:
                verdicts[row, -1] = WRONG
                wrong = _draw(states, b, verdicts[row], False, draws[b, step % draws.shape[1], 0])
                if wrong < TRANSITIONS:
                    erred[row] = True
                    copy_row(states, b, errors, b)
                    apply(errors, b, wrong, ANY)
            right = _draw(states, b, verdicts[row], True, draws[b, step % draws.shape[1], 1])
            cost_of(states, gold, b, right, True)
            apply(states, b, right, ANY)
        all_verdicts.append(verdicts)
        if erred.any():
            wrong_rows = active[erred]
            actives.append(wrong_rows)
            windows.append(read_window(errors, wrong_rows, slots))
            positions.append(read_positions(errors, wrong_rows if with_positions else wrong_rows[:0]))
            all_verdicts.append(_error_verdicts(errors, wrong_rows, actions))
        active, step = unfinished(states), step + 1
    return actives, windows, positions, all_verdicts


@leaf_kernel
def _is_choice(states: States, b: int, verdicts: np.ndarray, transition: int, correct: bool) -> bool:
    first, end = legal_actions(states, b, transition)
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
def _error_verdicts(states: States, active: np.ndarray, actions: int) -> np.ndarray:
    verdicts = np.full((len(active), actions), ILLEGAL, np.uint8)
    for row, b in enumerate(active):
        for transition in range(TRANSITIONS):
            first, end = legal_actions(states, b, transition)
            verdicts[row, first:end] = WRONG
        verdicts[row, -1] = CORRECT
    return verdicts
