"""Parser states and actions, which both transition systems share. The root is last in the buffer.

Words count from 0, and a sentence's root is the token after its last word. s0 and s1 are the stack's
top two words, and b0 is the buffer's first.
"""

from typing import NamedTuple

import numpy as np

from parser.kernels.compiling import kernel, leaf_kernel

STACK, BUFFER, FINISHED = 0, 1, 2
STRUCTURES = 3
SHIFT, SWAP, LEFT_ARC, RIGHT_ARC = 0, 1, 2, 3
TRANSITIONS = ERROR = 4
FIRST_ARC_ACTION = 2
NOTHING = -1
ARC_HYBRID, ARC_STANDARD = 0, 1
SYSTEMS = {"arc-hybrid": ARC_HYBRID, "arc-standard": ARC_STANDARD}


class Actions(NamedTuple):
    """What a model scores: SHIFT, SWAP, LEFT-ARC with each label, and RIGHT-ARC with each label.

    A model with error states also scores the error class, last. It is never an action to take.
    """

    labels: int
    root_labels: int = 1  # the first so many labels are for the root's arc, and the others for all other arcs
    error_class: bool = False

    @property
    def size(self) -> int:
        return FIRST_ARC_ACTION + 2 * self.labels + self.error_class


class States(NamedTuple):
    """The parser states of a batch. N is the longest sentence's length, plus one for the root.

    There is a row for each of the B sentences. A beam repeats those rows, once for each of its hypotheses.
    """

    system: int
    batch_size: int
    actions: Actions
    lengths: np.ndarray  # [rows], which is also each root's index
    items: np.ndarray  # [rows, STRUCTURES, N]; the top of the stack and the front of the buffer come last
    sizes: np.ndarray  # [rows, STRUCTURES]
    heads: np.ndarray  # [rows, N]
    labels: np.ndarray  # [rows, N]
    swaps_left: np.ndarray  # [rows]

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        return self[3:]


def initial_states(
    lengths: np.ndarray, actions: Actions, swaps_per_word: int | None = None, system: int = ARC_HYBRID
) -> States:
    """Empty stacks and full buffers. A budget of swaps keeps a poor model's parse linear in time."""
    count, width = len(lengths), int(lengths.max()) + 1
    items = np.zeros((count, STRUCTURES, width), np.int32)
    items[:, BUFFER] = lengths[:, None] - np.arange(width)
    sizes = np.zeros((count, STRUCTURES), np.int32)
    sizes[:, BUFFER] = lengths + 1
    heads, labels = (np.full((count, width), NOTHING, np.int32) for _ in range(2))
    swaps = lengths * (width if swaps_per_word is None else swaps_per_word)
    return States(
        system, count, actions, lengths.astype(np.int32), items, sizes, heads, labels, swaps.astype(np.int32)
    )


def repeated(states: States, times: int) -> States:
    """A copy with every row so many times."""
    return States(*states[:3], *(np.concatenate([array] * times) for array in states.arrays))


@leaf_kernel
def split_action(action: int, labels: int) -> tuple[int, int]:
    """An action's transition and label. The error class splits into the transition ERROR."""
    if action < FIRST_ARC_ACTION:
        return action, NOTHING
    return LEFT_ARC + (action - FIRST_ARC_ACTION) // labels, (action - FIRST_ARC_ACTION) % labels


@leaf_kernel
def peek(states: States, b: int, structure: int, depth: int) -> int:
    size = states.sizes[b, structure]
    return states.items[b, structure, size - 1 - depth] if depth < size else NOTHING


@leaf_kernel
def pop(states: States, b: int, structure: int) -> int:
    states.sizes[b, structure] -= 1
    return states.items[b, structure, states.sizes[b, structure]]


@leaf_kernel
def push(states: States, b: int, structure: int, word: int) -> None:
    states.items[b, structure, states.sizes[b, structure]] = word
    states.sizes[b, structure] += 1


@leaf_kernel
def finish(states: States, b: int, word: int, head: int, label: int) -> None:
    """A word that has left the stack gets its head."""
    states.heads[b, word] = head
    states.labels[b, word] = label
    push(states, b, FINISHED, word)


@leaf_kernel
def copy_row(source: States, b: int, target: States, row: int) -> None:
    """Between two rows of one sentence."""
    for structure in range(STRUCTURES):
        target.sizes[row, structure] = source.sizes[b, structure]
        for index in range(source.sizes[b, structure]):
            target.items[row, structure, index] = source.items[b, structure, index]
    for word in range(source.lengths[b]):
        target.heads[row, word] = source.heads[b, word]
        target.labels[row, word] = source.labels[b, word]
    target.swaps_left[row] = source.swaps_left[b]


@kernel
def unfinished(states: States) -> np.ndarray:
    """The rows in which a word still lacks its head."""
    return np.nonzero(states.sizes[:, FINISHED] < states.lengths)[0]
