"""A user's own state encoder."""

import torch
from torch import Tensor, nn

from parser.config.registry import REGISTERED
from parser.errors import InputError
from parser.heads.transition.classifier.self_attention import SelfAttentiveWindow
from parser.heads.transition.classifier.state_encoders import (
    STATE_ENCODERS,
    EncodeStates,
    StateEncoder,
    StateOptions,
)
from parser.heads.transition.systems.states import BUFFER, FINISHED, STACK
from parser.heads.transition.systems.windows import SENTENCE, Slots
from parser.heads.transition.views import View


class StateBatch:
    """S parser states, as a registered state encoder reads them.

    Each method gives the first `count` tokens of a structure, or all of them, as vectors [S, count, width]
    that are zero past its end, and a mask [S, count] that is false there.
    """

    def __init__(self, tokens: Tensor, view: View) -> None:
        self._tokens, self._view = tokens, view

    def stack(self, count: int | None = None) -> tuple[Tensor, Tensor]:
        """From the top."""
        return self._read(STACK, count)

    def buffer(self, count: int | None = None) -> tuple[Tensor, Tensor]:
        """From the front. The root is last."""
        return self._read(BUFFER, count)

    def finished(self, count: int | None = None) -> tuple[Tensor, Tensor]:
        """The words that have their head, from the latest."""
        return self._read(FINISHED, count)

    def sentence(self, count: int | None = None) -> tuple[Tensor, Tensor]:
        """From the first word. The root is last."""
        return self._read(SENTENCE, count)

    def _read(self, structure: int, count: int | None) -> tuple[Tensor, Tensor]:
        assert self._view.positions is not None
        positions = self._view.positions[:, structure].long()  # [S, N], from 1
        states, size = positions.shape
        count = size if count is None else count
        words = positions.new_full((states, max(size, count) + 1), -1)
        words.scatter_(1, positions, torch.arange(size, device=positions.device).expand(states, -1))
        words = words[:, 1 : count + 1]
        mask = words >= 0
        return self._tokens[self._view.sentences[:, None], words] * mask[..., None], mask


class RegisteredState(StateEncoder):
    window = Slots(0, 0)
    reads_positions = True

    def __init__(self, options: StateOptions, token_width: int, hidden: int) -> None:
        super().__init__(options, token_width, hidden)
        self.name, self.module = options.state, REGISTERED["state"][options.state](token_width)
        if not isinstance(getattr(self.module, "width", None), int):
            raise InputError(f"The state encoder `{self.name}` must set `self.width` to its output's width.")
        self.projection = nn.Linear(self.module.width, hidden)

    def bind(self, tokens: Tensor) -> EncodeStates:
        def encode(view: View) -> tuple[Tensor, dict[str, Tensor]]:
            vectors = self.module(StateBatch(tokens, view))
            if vectors.shape != (len(view), self.module.width):
                raise InputError(
                    f"The state encoder `{self.name}` must return shape [{len(view)}, {self.module.width}], "
                    f"not {list(vectors.shape)}."
                )
            return self.projection(vectors), {}

        return encode


def build_state_encoder(options: StateOptions, token_width: int, hidden: int) -> StateEncoder:
    if options.state == "window" and options.self_attention != "none":
        return SelfAttentiveWindow(options, token_width, hidden)
    return STATE_ENCODERS.get(options.state, RegisteredState)(options, token_width, hidden)
