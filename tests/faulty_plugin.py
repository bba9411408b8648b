"""Scoring functions that go wrong in the ways that real trials do."""

import os
import signal

import torch
from torch import nn

import arcsweep


class Faulty(nn.Module):
    def __init__(self, width):
        super().__init__()

    def forward(self, queries, keys):
        if self.training:
            self.go_wrong()
        return (queries * keys).sum(-1)


@arcsweep.register_scoring("greedy")
class Greedy(Faulty):
    def go_wrong(self):
        torch.empty(2**58)


@arcsweep.register_scoring("raising")
class Raising(Faulty):
    def go_wrong(self):
        raise KeyError("<b>no such thing</b>")


@arcsweep.register_scoring("killed")
class Killed(Faulty):
    def go_wrong(self):
        os.kill(os.getpid(), signal.SIGKILL)  # as the kernel does when memory runs out
