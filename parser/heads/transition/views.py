"""What the network sees of parser states."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from parser.devices import on_device


@dataclass
class View:
    """S states of a batch of B sentences: one step of a rollout, or many.

    The states are ragged. `by_sentence` and `by_state` lay them out as a [B, steps] grid and back, so that
    each can be multiplied with its own sentence's tokens.
    """

    sentences: Tensor  # [S]
    window: Tensor  # [S, slots], as `read_window` gives it
    positions: Tensor | None  # [S, structures, N], as `read_positions` gives it
    batch_size: int
    step_sizes: Sequence[int]  # how many states each step holds

    def __len__(self) -> int:
        return sum(self.step_sizes)

    @classmethod
    def of_steps(
        cls, arrays: Sequence[list[np.ndarray]], batch_size: int, with_positions: bool, device: torch.device
    ) -> "View":
        """From a kernel's three lists: each step's sentences, windows and positions."""
        sentences, window, positions = (on_device(np.concatenate(steps), device) for steps in arrays)
        return cls(
            sentences, window, positions if with_positions else None, batch_size, [len(a) for a in arrays[0]]
        )

    @classmethod
    def join(cls, steps: Sequence["View"]) -> "View":
        positions = [step.positions for step in steps if step.positions is not None]
        return cls(
            torch.cat([step.sentences for step in steps]),
            torch.cat([step.window for step in steps]),
            torch.cat(positions) if positions else None,
            steps[0].batch_size,
            [size for step in steps for size in step.step_sizes],
        )

    def split(self, steps: int) -> Iterator["View"]:
        """Views of so many steps each."""
        start = 0
        for first in range(0, len(self.step_sizes), steps):
            sizes = self.step_sizes[first : first + steps]
            rows = slice(start, start := start + sum(sizes))
            positions = None if self.positions is None else self.positions[rows]
            yield View(self.sentences[rows], self.window[rows], positions, self.batch_size, sizes)

    def by_sentence(self, x: Tensor) -> Tensor:
        """[S, width] to [B, steps, width], with zeros for sentences that have ended."""
        if self._cells is not None:
            x = x.new_zeros(self.batch_size * len(self.step_sizes), x.shape[1]).index_copy(0, self._cells, x)
        return x.view(self.batch_size, len(self.step_sizes), -1)

    def by_state(self, x: Tensor) -> Tensor:
        """[B, steps, width] to [S, width]."""
        x = x.flatten(0, 1)
        return x if self._cells is None else x.index_select(0, self._cells)

    @cached_property
    def _cells(self) -> Tensor | None:
        """Each state's cell in the grid, or None if the states already are the grid."""
        steps = len(self.step_sizes)
        if steps == 1:
            return None if len(self) == self.batch_size else self.sentences
        step_of_state = np.repeat(np.arange(steps), self.step_sizes)
        return self.sentences * steps + on_device(step_of_state, self.sentences.device)
