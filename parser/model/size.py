"""How large a network is, before any of it is made."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from torch import nn

from parser.config.registry import BUILT_IN
from parser.config.schema import Config
from parser.data.lexicon import Lexicon
from parser.encoder.pretrained.encoder import encoder_size
from parser.errors import InputError
from parser.model.network import Network

BYTES_IN_TRAINING = 32  # for a parameter: itself, its gradient, Adam's two moments, and a checkpoint's copies
BYTES_WHEN_FROZEN = 5
PROCESS_BYTES = 900 * 2**20  # the libraries, the compiled kernels and a batch
GROUP_LIMITS = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"]


def trainable_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters() if parameter.requires_grad)


def own_parameters(config: Config, lexicon: Lexicon) -> int:
    """Plugins and pretrained parts are not counted."""
    own = {
        key: "window" if key == "state" else "dot"
        for key in BUILT_IN
        if getattr(config, key) not in BUILT_IN[key]
    }
    with torch.device("meta"):
        network = Network(
            config.model_copy(update={**own, "pretrained_use": "none"}), lexicon, None, np.zeros(0)
        )
    return trainable_parameters(network)


def training_bytes(config: Config, lexicon: Lexicon) -> int:
    """About the most that a process holds which trains it."""
    needed = PROCESS_BYTES + BYTES_IN_TRAINING * own_parameters(config, lexicon)
    if config.pretrained_use != "none":
        each = BYTES_IN_TRAINING if config.pretrained_use == "tuned" else BYTES_WHEN_FROZEN
        needed += each * encoder_size(config.pretrained, config.pretrained_revision).parameters
    return needed


def require_room(config: Config, lexicon: Lexicon) -> None:
    """Refuse a network that this machine cannot train."""
    count, memory = own_parameters(config, lexicon), machine_memory()
    if count * BYTES_IN_TRAINING > memory:
        raise InputError(
            f"The network is too large: its {count / 1e6:,.0f} million parameters need "
            f"{count * BYTES_IN_TRAINING / 2**30:,.0f} GiB of memory to train, and this machine has "
            f"{memory / 2**30:,.0f}. Lower its widths or its depth."
        )


def machine_memory() -> float:
    """In bytes, within a container's limit."""
    limits = [float("inf")]
    with suppress(AttributeError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in GROUP_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_bytes()))
    return min(limits)
