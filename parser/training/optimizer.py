"""AdamW with gradient clipping. On a CPU, a step touches only those embeddings that its batches read."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from parser.config.options import Options
from parser.kernels.adamw import BETA1, EPSILON, AdamW
from parser.kernels.compiling import fast_kernel
from parser.model.network import Network

LEAST_LAZY_BETA2 = 0.9  # below it, EPSILON soon matters to a row that is not read
LEAST_LAZY_SIZE = 20_000
MOST_OWED = 256  # steps
MOVE, FIRST, SECOND, KEEP = range(4)


class OptimizerOptions(Options, frozen=True):
    lr: float
    pretrained_lr: float
    beta2: float
    weight_decay: float
    epoch_decay: float
    clipping: str
    clip_at: float


class _Group(NamedTuple):
    parameters: list[nn.Parameter]
    peak: float  # learning rate
    decay: float


class Optimizer:
    """Call `will_read` before a batch, and `settle` before anything else reads the weights.

    Adam keeps moving a row that gets no gradient. Those moves are a geometric series, so a row of a
    lazy table gets their sum when it is next read.
    """

    def __init__(self, network: Network, options: OptimizerOptions, batches: int) -> None:
        """An epoch has so many `batches`."""
        self.decay = options.weight_decay + options.epoch_decay / (options.lr * batches)
        self.options, self.tables = options, network.encoder.embeddings.tables()
        self.lazy = {
            table: _Rows(table)
            for table in (part.learned for part in self.tables)
            if table.is_cpu and table.numel() >= LEAST_LAZY_SIZE and options.beta2 >= LEAST_LAZY_BETA2
        }
        self.dense = [p for p in network.parameters() if p.requires_grad and p not in self.lazy]
        pretrained = set(
            network.encoder.embeddings.contextual.parameters()
            if network.encoder.embeddings.contextual
            else ()
        )
        self.groups = [
            _Group(
                [p for p in self.dense if (p.ndim > 1, p in pretrained) == (decays, is_pretrained)],
                options.pretrained_lr if is_pretrained else options.lr,
                decays * (options.weight_decay if is_pretrained else self.decay),
            )
            for decays, is_pretrained in product((True, False), repeat=2)
        ]
        self.adam = AdamW(options.beta2)
        self.state = self.adam.state  # for checkpoints
        for table in self.lazy:
            table.grad = torch.zeros_like(table)
            self.adam.state_of(table)
        # What a row is owed, by the step up to which it is settled. Steps count from the last `settle`.
        self.owed, self.now = np.tile([0.0, 1.0, 1.0, 1.0], (MOST_OWED + 1, 1)), 0

    def will_read(self, features: np.ndarray) -> None:
        for part in self.tables:
            if rows := self.lazy.get(part.learned):
                rows.read.append(part.learned_rows(features).astype(np.int64).ravel())
                _catch_up(*self._arrays(part.learned), rows.read[-1], rows.settled, self.owed, self.now)

    def settle(self) -> None:
        for table, rows in self.lazy.items():
            _catch_up(*self._arrays(table), np.arange(len(table)), rows.settled, self.owed, self.now)
            rows.settled[:] = 0
        self.owed[:], self.now = [0, 1, 1, 1], 0

    def step(self, share: float) -> None:
        """Clip the gradients, use them at this share of the peak learning rate, and clear them."""
        options = self.options
        taken = {table: rows.take(table) for table, rows in self.lazy.items()}
        gradients = [p.grad for p in self.dense if p.grad is not None] + [g for _, g in taken.values()]
        if options.clipping == "norm":
            _clip_norm(gradients, options.clip_at)
        elif options.clipping == "value":
            for gradient in gradients:
                gradient.clamp_(-options.clip_at, options.clip_at)
        for group in self.groups:
            self.adam.step(group.parameters, group.peak * share, group.decay)
        if taken:
            self._step_rows(taken, options.lr * share)

    def _step_rows(self, taken: dict[Tensor, tuple[np.ndarray, Tensor]], lr: float) -> None:
        beta2, keep = self.options.beta2, 1 - lr * self.decay
        for table in taken:
            steps = float(self.state[table]["step"].add_(1))  # the same for all
        correction = math.sqrt(1 - beta2**steps)
        rate = lr * correction / (1 - BETA1**steps)
        self.now += 1
        owed = self.owed[: self.now]
        owed *= [keep, BETA1, beta2, keep]
        owed[:, MOVE] += rate * owed[:, FIRST] / np.sqrt(owed[:, SECOND])
        for table, (rows, gradients) in taken.items():
            _adam(*self._arrays(table), rows, gradients.numpy(), rate, keep, beta2, EPSILON * correction)
            self.lazy[table].settled[rows] = self.now
        if self.now == MOST_OWED:
            self.settle()

    def _arrays(self, table: Tensor) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        state = self.state[table]
        return table.detach().numpy(), state["exp_avg"].numpy(), state["exp_avg_sq"].numpy()


class _Rows:
    def __init__(self, table: Tensor) -> None:
        self.settled = np.zeros(len(table), np.int64)
        self.read: list[np.ndarray] = []  # since the last step

    def take(self, table: Tensor) -> tuple[np.ndarray, Tensor]:
        """The rows read and their gradients, which are cleared in the table."""
        assert table.grad is not None
        rows, self.read = np.unique(np.concatenate(self.read)), []
        gradients = table.grad.numpy()[rows]
        table.grad.numpy()[rows] = 0
        return rows, torch.from_numpy(gradients)


def _clip_norm(gradients: list[Tensor], limit: float) -> None:
    if gradients[0].is_cpu:
        norm = math.sqrt(sum(_squares(gradient.numpy().ravel()) for gradient in gradients))
        if norm > limit:
            torch._foreach_mul_(gradients, limit / (norm + 1e-6))
    else:  # asking a GPU would cost more than scaling
        size = torch.stack(torch._foreach_norm(gradients)).norm()
        torch._foreach_mul_(gradients, (limit / (size + 1e-6)).clamp(max=1))


@fast_kernel
def _squares(x: np.ndarray) -> float:
    total = np.float32(0)
    for i in range(len(x)):
        total += x[i] * x[i]
    return float(total)


@fast_kernel
def _catch_up(
    table: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    rows: np.ndarray,
    settled: np.ndarray,
    owed: np.ndarray,
    now: int,
) -> None:
    for row in rows:
        since, settled[row] = settled[row], now
        move, keep = np.float32(owed[since, MOVE]), np.float32(owed[since, KEEP])
        fade_first, fade_second = np.float32(owed[since, FIRST]), np.float32(owed[since, SECOND])
        for j in range(table.shape[1] if since < now else 0):
            step = first[row, j] / (np.sqrt(second[row, j]) + np.float32(EPSILON))
            table[row, j] = keep * table[row, j] - move * step
            first[row, j] *= fade_first
            second[row, j] *= fade_second


@fast_kernel
def _adam(
    table: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    rows: np.ndarray,
    gradients: np.ndarray,
    rate: float,
    keep: float,
    beta2: float,
    epsilon: float,
) -> None:
    f = np.float32
    for i, row in enumerate(rows):
        for j in range(table.shape[1]):
            first[row, j] = m = f(BETA1) * first[row, j] + f(1 - BETA1) * gradients[i, j]
            second[row, j] = v = f(beta2) * second[row, j] + f(1 - beta2) * gradients[i, j] * gradients[i, j]
            table[row, j] = f(keep) * table[row, j] - f(rate) * m / (np.sqrt(v) + f(epsilon))
