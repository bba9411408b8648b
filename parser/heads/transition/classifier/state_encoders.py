"""State encoders: from a parser state to the first hidden layer of the output MLPs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parser.heads.transition.attention.layer import Attention, AttentionOptions, BoundAttention
from parser.heads.transition.systems.states import BUFFER, FINISHED, STACK
from parser.heads.transition.systems.windows import SENTENCE, STRUCTURE_NAMES, Slots, slot_count
from parser.heads.transition.views import View
from parser.kernels.linear import Linear, linear
from parser.kernels.rows import row_sums

# States to their vectors [S, hidden], and the weights [S, N] of each attention layer by name
EncodeStates = Callable[[View], tuple[Tensor, dict[str, Tensor]]]


class StateOptions(AttentionOptions, frozen=True):
    system: str
    window_stack: int
    window_buffer: int
    window_parents: int
    window_children: int
    window_grandchildren: bool
    self_attention: str
    self_attention_heads: int
    self_attention_dim: int


@dataclass(frozen=True)
class Tables:
    """A built-in state encoder bound to one batch. Rows of tokens are numbered as `View.window` does."""

    window: Tensor | None = None  # [B * N + 1, slots, hidden]: what each token adds in each slot
    bias: Tensor | None = None  # [hidden]
    # Layers whose context is the query of the next, and at last the queries of `layers`, side by side
    chain: tuple[BoundAttention, ...] = ()
    # Else, for each of `layers`: the slot whose token is the query, and each token's query [B * N + 1, K]
    token_queries: tuple[tuple[int, Tensor], ...] = ()
    layers: tuple[BoundAttention, ...] = ()  # their contexts add to the hidden layer

    def __call__(self, view: View) -> tuple[Tensor, dict[str, Tensor]]:
        parts, weights, message = [], {}, None
        if self.window is not None:
            slots = torch.arange(self.window.shape[1], device=self.window.device)
            parts.append(row_sums(self.window.flatten(0, 1), slots.add(view.window, alpha=len(slots))))
        for layer in self.chain:
            message, weights[STRUCTURE_NAMES[layer.structure]] = layer(message, view)
        queries = [table.index_select(0, view.window[:, slot]) for slot, table in self.token_queries]
        if message is not None:
            queries = list(message.chunk(len(self.layers), dim=1))
        for index, layer in enumerate(self.layers):
            context, weights[STRUCTURE_NAMES[layer.structure]] = layer(
                queries[index] if queries else None, view
            )
            parts.append(context)
        hidden = sum(parts[1:], parts[0])
        return hidden if self.bias is None else hidden + self.bias, weights


class StateEncoder(nn.Module):
    window: Slots  # what `View.window` holds
    reads_positions = False  # whether it needs `View.positions`
    has_window = False  # whether `window` is one that the config sets
    attends = False  # whether it gives attention weights

    def __init__(self, options: StateOptions, token_width: int, hidden: int) -> None:
        super().__init__()

    def bind(self, tokens: Tensor) -> EncodeStates:
        """Do the work on tokens [B, N, width] that every state of the batch shares."""
        raise NotImplementedError


def slots_of(options: StateOptions) -> Slots:
    parents = options.window_parents
    front = int(parents > 0 and options.system == "arc-hybrid")  # where b0 takes left children
    family = options.window_children, int(options.window_grandchildren)
    return Slots(options.window_stack, options.window_buffer, parents, front, *family)


class Window(StateEncoder):
    """The stack's top, the buffer's front and their children. Each token is projected once for each slot."""

    has_window = True

    def __init__(self, options: StateOptions, token_width: int, hidden: int) -> None:
        super().__init__(options, token_width, hidden)
        self.window = slots_of(options)
        self.padding = nn.Parameter(torch.zeros(1, token_width))
        self.projection = Linear(token_width, slot_count(self.window) * hidden)

    def bind(self, tokens: Tensor) -> Tables:
        rows = torch.cat([tokens.flatten(0, 1), self.padding])  # [B * N + 1, width]
        slots = slot_count(self.window)  # many tokens are never in some of them
        table = linear(rows, self.projection.weight, self.projection.bias, groups=slots)
        return Tables(window=table.view(len(rows), slots, -1))


class Universal(StateEncoder):
    """Learned queries attend over the stack and the buffer. The other attention models change the queries."""

    window = Slots(1, 1)
    reads_positions = attends = True
    chained: ClassVar[tuple[int, ...]] = ()  # the structures that make the query, in turn
    tokens_are_queries = False

    def __init__(self, options: StateOptions, token_width: int, hidden: int) -> None:
        super().__init__(options, token_width, hidden)
        query_width = token_width if self.tokens_are_queries else None
        chain = []
        for structure in self.chained:
            chain.append(Attention(options, token_width, structure, query_width))
            query_width = chain[-1].width
        self.stack = Attention(options, token_width, STACK, query_width)
        self.buffer = Attention(options, token_width, BUFFER, query_width)
        self.chain = nn.ModuleList(chain)
        self.projection = Linear(self.stack.width + self.buffer.width, hidden)

    def bind(self, tokens: Tensor) -> Tables:
        tokens = F.layer_norm(tokens, tokens.shape[-1:])  # or positions would drown an LSTM's small outputs
        stack, buffer = self.stack, self.buffer
        for_stack, for_buffer = self.projection.weight.chunk(2, dim=1)
        layers = (
            stack.bind(tokens, lambda values: linear(values, for_stack)),
            buffer.bind(tokens, lambda values: linear(values, for_buffer)),
        )

        def query_both(context: Tensor) -> Tensor:
            return torch.cat([stack.map_query(context), buffer.map_query(context)], dim=-1)

        chain: list[Attention] = list(self.chain)  # type: ignore[arg-type]
        query_maps = [*(layer.map_query for layer in chain[1:]), query_both]
        bound = tuple(layer.bind(tokens, then) for layer, then in zip(chain, query_maps, strict=False))
        token_queries: tuple[tuple[int, Tensor], ...] = ()
        if self.tokens_are_queries:
            rows = F.pad(tokens.flatten(0, 1), (0, 0, 0, 1))  # with no s0, only SHIFT is legal
            token_queries = (self.window.stack, stack.map_query(rows)), (0, buffer.map_query(rows))
        return Tables(None, self.projection.bias, bound, token_queries, layers)


class Average(Universal):
    """Equal weights: its layers have no scoring function."""


class StackBuffer(Universal):
    """b0 attends over the stack, and s0 over the buffer."""

    tokens_are_queries = True


class Finished(Universal):
    """A learned query attends over the finished words, and their context over the stack and the buffer."""

    chained = (FINISHED,)


class Sentence(Universal):
    """As `Finished`, but the finished words' context first attends over the sentence."""

    chained = FINISHED, SENTENCE


class WindowAttention(StackBuffer):
    """The window, and stack-buffer attention beside it."""

    has_window = True

    def __init__(self, options: StateOptions, token_width: int, hidden: int) -> None:
        super().__init__(options, token_width, hidden)
        self.slots = Window(options, token_width, hidden)
        self.window = self.slots.window

    def bind(self, tokens: Tensor) -> Tables:
        window = self.slots.bind(F.layer_norm(tokens, tokens.shape[-1:])).window  # as large as the contexts
        return replace(super().bind(tokens), window=window)


STATE_ENCODERS: dict[str, type[StateEncoder]] = {
    "window": Window,
    "average": Average,
    "universal": Universal,
    "stack-buffer": StackBuffer,
    "finished": Finished,
    "sentence": Sentence,
    "window-attention": WindowAttention,
}
