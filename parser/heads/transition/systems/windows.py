"""What the network reads of states: the tokens in a window, and each token's position."""

from typing import NamedTuple

import numpy as np

from parser.heads.transition.systems.states import BUFFER, NOTHING, STACK, STRUCTURES, States, peek
from parser.kernels.compiling import kernel, leaf_kernel

ABSENT = 0  # the position of a token in a structure that does not hold it
SENTENCE = STRUCTURES  # attention reads it like the structures of a state, but it never changes
STRUCTURE_NAMES = ["stack", "buffer", "finished", "sentence"]
LEFT, RIGHT = 1, -1  # as the step of a scan from that side


class Slots(NamedTuple):
    """A window: s0, s1, ..., b0, b1, ..., and then each parent's family, on its left and on its right."""

    stack: int
    buffer: int
    stack_parents: int = 0
    buffer_parents: int = 0
    children: int = 0  # on each side, from the outermost
    grandchildren: int = 0  # 1 for the outermost child's outermost child on that same side


@leaf_kernel
def slot_count(slots: Slots) -> int:
    families = 2 * (slots.stack_parents + slots.buffer_parents) * (slots.children + slots.grandchildren)
    return slots.stack + slots.buffer + families


@leaf_kernel
def _child(states: States, b: int, parent: int, side: int, rank: int) -> int:
    """Among the parent's dependents so far on that side, the one at this rank from the outermost."""
    if parent != NOTHING:
        for word in range(0 if side == LEFT else states.lengths[b], parent, side):
            if states.heads[b, word] == parent:
                if rank == 0:
                    return word
                rank -= 1
    return NOTHING


@leaf_kernel
def _read_words(states: States, b: int, slots: Slots, words: np.ndarray) -> None:
    for slot in range(slots.stack + slots.buffer):
        on_stack = slot < slots.stack
        words[slot] = (
            peek(states, b, STACK, slot) if on_stack else peek(states, b, BUFFER, slot - slots.stack)
        )
    slot = slots.stack + slots.buffer
    for index in range(slots.stack_parents + slots.buffer_parents):
        in_buffer = index - slots.stack_parents
        parent = peek(states, b, STACK, index) if in_buffer < 0 else peek(states, b, BUFFER, in_buffer)
        for side in (LEFT, RIGHT):
            for rank in range(slots.children):
                words[slot + rank] = _child(states, b, parent, side, rank)
            if slots.grandchildren:
                words[slot + slots.children] = _child(states, b, words[slot], side, 0)
            slot += slots.children + slots.grandchildren


@kernel
def read_window(states: States, active: np.ndarray, slots: Slots) -> np.ndarray:
    """[active, slots]: each token as sentence * N + word. An empty slot is B * N."""
    count, width = states.batch_size, states.heads.shape[1]
    window = np.empty((len(active), slot_count(slots)), np.int64)
    for row, b in enumerate(active):
        _read_words(states, b, slots, window[row])
        for slot in range(window.shape[1]):
            word = window[row, slot]
            window[row, slot] = count * width if word == NOTHING else b % count * width + word
    return window


@kernel
def read_positions(states: States, active: np.ndarray) -> np.ndarray:
    """[active, structures, N]: each token's position, from 1 at the top, the front or the latest finished."""
    positions = np.full((len(active), SENTENCE + 1, states.heads.shape[1]), ABSENT, np.int16)
    for row, b in enumerate(active):
        for structure in range(STRUCTURES):
            for depth in range(states.sizes[b, structure]):
                positions[row, structure, peek(states, b, structure, depth)] = depth + 1
        for word in range(states.lengths[b] + 1):
            positions[row, SENTENCE, word] = word + 1
    return positions
