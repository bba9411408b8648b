"""A moving average of the weights, which stands in for them between epochs."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

UPDATES_PER_EPOCH = 16
MOST_OF_THE_PAST = 0.1  # so that the average does not lag far behind early on
MOST_FROM_A_MODEL = 0.5  # training that starts from a model is short, and has no poor start to forget


class Averaging:
    """Between epochs the network holds the average, so that is what is scored and saved."""

    def __init__(self, network: nn.Module, epochs: float, from_model: bool = False) -> None:
        """A step's weight in the average falls by e in so many `epochs`. With 0, nothing is averaged."""
        self.epochs, self.done = epochs, 0.0
        self.most = MOST_FROM_A_MODEL if from_model else MOST_OF_THE_PAST
        self.weights = {name: p for name, p in network.named_parameters() if p.requires_grad and epochs}
        self.others = {name: parameter.detach().clone() for name, parameter in self.weights.items()}

    @contextmanager
    def training(self, epochs_done: int) -> Iterator[None]:
        self.done = epochs_done
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def is_due(self, batches_done: int, batches: int) -> bool:
        """Always at the end of an epoch."""
        return (batches - batches_done) % max(1, batches // UPDATES_PER_EPOCH) == 0

    @torch.no_grad()
    def update(self, epochs_done: float) -> None:
        share = 1 - math.exp((self.done - epochs_done) / min(self.epochs, self.most * epochs_done))
        self.done = epochs_done
        torch._foreach_lerp_(list(self.others.values()), list(self.weights.values()), share)

    @torch.no_grad()
    def _swap(self) -> None:
        for name, parameter in self.weights.items():
            held = parameter.clone()
            parameter.copy_(self.others[name])
            self.others[name] = held
