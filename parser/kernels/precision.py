"""When the compiled layers are used, and when training multiplies in bfloat16."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor

from parser.kernels.tiles import FAST_BFLOAT16

_LOWERED = ContextVar("lowered", default=False)


def is_compiled(x: Tensor) -> bool:
    """The kernels use one thread, so several are left to torch."""
    return x.is_cpu and x.dtype == torch.float32 and torch.get_num_threads() == 1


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


def autocast(x: Tensor) -> torch.autocast:
    """Lowers torch's own layers, where the compiled ones do not run."""
    return torch.autocast(x.device.type, torch.bfloat16, enabled=is_lowered() and not is_compiled(x))
