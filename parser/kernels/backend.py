"""The one place that chooses between the compiled layers and torch's, and between float32 and bfloat16."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from parser.devices import kernels_are_on
from parser.kernels.tiles import FAST_BFLOAT16

READY_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]

_LOWERED = ContextVar("lowered", default=False)


def is_compiled(x: Tensor) -> bool:
    """Where torch has several threads, it does the work."""
    return x.is_cpu and x.dtype == torch.float32 and torch.get_num_threads() == 1 and kernels_are_on()


@contextmanager
def precision(name: str, device: torch.device) -> Iterator[None]:
    """Hardware that gains nothing from bfloat16 stays with float32."""
    wanted = name == "bfloat16"
    token = _LOWERED.set(
        wanted
        and (
            FAST_BFLOAT16 if device.type == "cpu" else torch.cuda.is_bf16_supported(including_emulation=False)
        )
    )
    try:
        yield
    finally:
        _LOWERED.reset(token)


def is_lowered() -> bool:
    return _LOWERED.get()


@contextmanager
def autocast(x: Tensor) -> Iterator[None]:
    """Lowers torch's own layers, where the compiled ones do not run.

    In bfloat16 torch would choose cuDNN's attention, which compiles a plan for each new shape of a batch.
    """
    with (
        torch.autocast(x.device.type, torch.bfloat16, enabled=is_lowered() and not is_compiled(x)),
        sdpa_kernel(READY_ATTENTION) if x.is_cuda else nullcontext(),
    ):
        yield
