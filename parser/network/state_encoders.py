"""State encoders: from a parser state to the first hidden layer of the output MLPs."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parser.config.schema import Config
from parser.network.attention import Attention
from parser.network.views import View
from parser.transitions.arc_hybrid import BUFFER, STACK

# States to their vectors [S, hidden], and the weights [S, N] of each attention layer by name
EncodeStates = Callable[[View], tuple[Tensor, dict[str, Tensor]]]


class StateEncoder(nn.Module):
    window: tuple[int, int]  # how many stack and buffer words `View.window` holds
    attends: bool  # whether it reads `View.places`

    def __init__(self, config: Config, token_width: int, hidden: int) -> None:
        super().__init__()

    def bind(self, tokens: Tensor) -> EncodeStates:
        """Do the work on tokens [B, N, width] that every state of the batch shares."""
        raise NotImplementedError


class Window(StateEncoder):
    """The top of the stack and the front of the buffer. Each token is projected once for each slot."""

    attends = False

    def __init__(self, config: Config, token_width: int, hidden: int) -> None:
        super().__init__(config, token_width, hidden)
        self.window = config.window_stack, config.window_buffer
        self.slots = sum(self.window)
        self.padding = nn.Parameter(torch.zeros(1, token_width))
        self.projection = nn.Linear(token_width, self.slots * hidden)

    def bind(self, tokens: Tensor) -> EncodeStates:
        rows = torch.cat([tokens.flatten(0, 1), self.padding])  # [B * N + 1, width]
        return WindowTable(self.projection(rows).view(len(rows) * self.slots, -1))


@dataclass(frozen=True)
class WindowTable:
    table: Tensor  # [(B * N + 1) * slots, hidden]: what each token adds in each slot

    def __call__(self, view: View) -> tuple[Tensor, dict[str, Tensor]]:
        count, slots = view.window.shape
        rows = torch.arange(slots, device=self.table.device).add(view.window, alpha=slots)
        return self.table.index_select(0, rows.view(-1)).view(count, slots, -1).sum(1), {}


class StackBuffer(StateEncoder):
    """b0 attends over the stack, and s0 over the buffer."""

    window = 1, 1
    attends = True

    def __init__(self, config: Config, token_width: int, hidden: int) -> None:
        super().__init__(config, token_width, hidden)
        self.stack = Attention(config, token_width, STACK)
        self.buffer = Attention(config, token_width, BUFFER)
        self.projection = nn.Linear(self.stack.width + self.buffer.width, hidden)

    def bind(self, tokens: Tensor) -> EncodeStates:
        tokens = F.layer_norm(tokens, tokens.shape[-1:])  # or positions would drown an LSTM's small outputs
        rows = F.pad(
            tokens.flatten(0, 1), (0, 0, 0, 1)
        )  # without an s0 only SHIFT is legal: any query will do
        over_stack, over_buffer = self.stack.bind(tokens), self.buffer.bind(tokens)

        def encode(view: View) -> tuple[Tensor, dict[str, Tensor]]:
            top, front = F.embedding(view.window, rows).unbind(1)
            stack, stack_weights = over_stack(front, view)
            buffer, buffer_weights = over_buffer(top, view)
            hidden = self.projection(torch.cat([stack, buffer], dim=1))
            return hidden, {"stack": stack_weights, "buffer": buffer_weights}

        return encode


STATE_ENCODERS: dict[str, type[StateEncoder]] = {"window": Window, "stack-buffer": StackBuffer}
