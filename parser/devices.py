"""Where the network runs."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import torch

from parser.errors import InputError

SWITCH = "ARCSWEEP_KERNELS"
MOST_KERNEL_THREADS = 4

_kernel_threads = ContextVar("kernel_threads", default=1)


def kernels_are_on() -> bool:
    """With ARCSWEEP_KERNELS=off, torch does all of the network's arithmetic."""
    return os.environ.get(SWITCH) != "off"


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]?))?", name):
        raise InputError(f"--device is {name!r}, but must be auto, cpu, cuda or cuda:N.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"--device is {name}, but torch finds {torch.cuda.device_count()} CUDA devices.")
    return device


def on_device(array: np.ndarray, device: torch.device, dtype: torch.dtype | None = None) -> torch.Tensor:
    """To a GPU it goes from pinned memory, since a copy from any other makes the host wait for all its work.

    Torch keeps such memory in a pool, and hands a block out again only once its copy has ended.
    """
    tensor = torch.from_numpy(array)
    if device.type != "cpu":
        tensor = (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)
    return tensor if dtype is None else tensor.to(dtype)


def on_host(tensors: Sequence[torch.Tensor]) -> list[np.ndarray]:
    """From a GPU they come in one copy, since the host waits for each."""
    if all(tensor.is_cpu for tensor in tensors):
        return [tensor.detach().numpy() for tensor in tensors]
    joined = torch.cat([tensor.detach().flatten() for tensor in tensors]).cpu()
    parts = joined.split([tensor.numel() for tensor in tensors])
    return [part.view(tensor.shape).numpy() for part, tensor in zip(parts, tensors, strict=True)]


def kernel_threads() -> int:
    return _kernel_threads.get()


@contextmanager
def cpu_threads(count: int) -> Iterator[None]:
    """Work on so many threads for a while. A few share out the kernels, and more go to torch's layers."""
    if count < 1:
        raise InputError(f"--threads is {count}, but must be at least 1.")
    for_kernels = count <= MOST_KERNEL_THREADS and kernels_are_on()
    before, token = torch.get_num_threads(), _kernel_threads.set(count if for_kernels else 1)
    torch.set_num_threads(1 if for_kernels else count)  # its idle threads would spin on the kernels' cores
    try:
        yield
    finally:
        torch.set_num_threads(before)
        _kernel_threads.reset(token)


@contextmanager
def seeded(seeds: list[int], device: torch.device) -> Iterator[np.random.Generator]:
    """Seed torch for a while, and leave the caller's own random state as it was."""
    rng = np.random.default_rng(seeds)
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        seed = int(rng.integers(2**63))
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield rng


def flushes_denormals() -> bool:
    """Of this thread. Torch can set that, but not tell it."""
    return not sys.float_info.min / 2


@contextmanager
def flushed_denormals() -> Iterator[None]:
    """Count this thread's tiniest numbers as zero for a while.

    A sharp softmax fills gradients with them, and a CPU then trains several times more slowly.
    """
    before = flushes_denormals()
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(before)
