"""Sharing the kernels' work among threads. The results are those of one thread, bit for bit."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import torch

from parser.devices import MOST_KERNEL_THREADS, flushes_denormals, kernel_threads

Result = TypeVar("Result")

_helpers = ThreadPoolExecutor(
    MOST_KERNEL_THREADS - 1, "arcsweep-kernels"
)  # a thread starts when it is needed


def together(calls: Sequence[Callable[[], Result]]) -> list[Result]:
    """No call may itself use this."""
    if kernel_threads() == 1:
        return [call() for call in calls]
    flushes = flushes_denormals()
    others = [_helpers.submit(_as_the_caller, call, flushes) for call in calls[1:]]
    try:
        return [calls[0](), *(other.result() for other in others)]
    finally:
        wait(others)


def _as_the_caller(call: Callable[[], Result], flushes: bool) -> Result:
    torch.set_flush_denormal(flushes)
    return call()
