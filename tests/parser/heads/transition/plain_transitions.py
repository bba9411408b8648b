"""Both transition systems on tuples, slow and plain, to check the kernels against."""

from functools import cache
from typing import NamedTuple

from parser.heads.transition.systems.states import ARC_HYBRID, ARC_STANDARD, LEFT_ARC, RIGHT_ARC, SHIFT, SWAP


class State(NamedTuple):
    stack: tuple  # the top is last
    buffer: tuple  # the front is first, and the root last

    @classmethod
    def initial(cls, length):
        return cls((), tuple(range(length + 1)))

    def legal(self, textbook=False):
        """The textbook system has neither SWAP nor the single-root rule."""
        at_root = len(self.buffer) == 1
        rules = {
            SHIFT: not at_root,
            SWAP: not textbook and not at_root and self.stack and self.stack[-1] < self.buffer[0],
            LEFT_ARC: self.stack and (textbook or not at_root or len(self.stack) == 1),
            RIGHT_ARC: len(self.stack) > 1,
        }
        return [transition for transition, allowed in rules.items() if allowed]

    def after(self, transition):
        """The next state, and the (head, word) that the transition makes."""
        stack, buffer = self
        if transition == SHIFT:
            return State((*stack, buffer[0]), buffer[1:]), None
        if transition == SWAP:
            return State(stack[:-1], (buffer[0], stack[-1], *buffer[1:])), None
        return State(stack[:-1], buffer), (buffer[0] if transition == LEFT_ARC else stack[-2], stack[-1])


class StandardState(State):
    def legal(self):
        at_root, pair = len(self.buffer) == 1, len(self.stack) > 1
        rules = {
            SHIFT: not at_root,
            SWAP: pair and self.stack[-2] < self.stack[-1],
            LEFT_ARC: pair or (self.stack and at_root),
            RIGHT_ARC: pair,
        }
        return [transition for transition, allowed in rules.items() if allowed]

    def after(self, transition):
        stack, buffer = self
        if transition == SHIFT:
            return StandardState((*stack, buffer[0]), buffer[1:]), None
        if len(stack) == 1:
            return StandardState((), buffer), (buffer[0], stack[0])
        *rest, second, top = stack
        if transition == SWAP:
            return StandardState((*rest, top), (second, *buffer)), None
        head, word = (top, second) if transition == LEFT_ARC else (second, top)
        return StandardState((*rest, head), buffer), (head, word)


PLAIN_STATES = {ARC_HYBRID: State, ARC_STANDARD: StandardState}


@cache
def most_gold_arcs(state, heads):
    """By trying every textbook way to the end."""
    return max((gold_arcs_through(state, t, heads) for t in state.legal(textbook=True)), default=0)


def gold_arcs_through(state, transition, heads):
    following, arc = state.after(transition)
    return bool(arc and heads[arc[1]] == arc[0]) + most_gold_arcs(following, heads)


def is_tree(heads):
    """One word hangs on the root, which is `len(heads)`, and every word leads there."""

    def reaches_root(word):
        for _ in heads:
            word = heads[word]
            if not 0 <= word < len(heads):
                return word == len(heads)
        return False

    return list(heads).count(len(heads)) == 1 and all(map(reaches_root, range(len(heads))))


def is_projective(heads):
    spans = [sorted(arc) for arc in enumerate(heads)]
    return not any(a < c < b < d for a, b in spans for c, d in spans)
