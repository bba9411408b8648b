"""How large a network is, before any of it is made."""

from typing import Any

import numpy as np
import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from parser.config.registry import BUILT_IN
from parser.config.schema import Config
from parser.data.lexicon import Lexicon
from parser.encoder.pretrained.encoder import encoder_size
from parser.errors import InputError
from parser.machine import CARD_BYTES, usable_memory
from parser.model.network import Network

BYTES_IN_TRAINING = 32  # for a parameter: itself, its gradient, Adam's two moments, and a checkpoint's copies
BYTES_WHEN_FROZEN = 5
PROCESS_BYTES = 900 * 2**20  # the libraries, the compiled kernels and a batch


class _Unfilled(TorchFunctionMode):
    """Gives weights no values. For tensors without memory, torch would import its compiler to do that."""

    def __torch_function__(self, call: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if call is torch.randn:
            return torch.empty(*args, **kwargs)
        if call.__name__ in ("normal_", "uniform_", "kaiming_uniform_", "mul", "div"):
            return args[0] if args else kwargs["tensor"]
        return call(*args, **kwargs)


def trainable_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters() if parameter.requires_grad)


def own_parameters(config: Config, lexicon: Lexicon) -> int:
    """Plugins and pretrained parts are not counted."""
    own = {
        key: "window" if key == "state" else "dot"
        for key in BUILT_IN
        if getattr(config, key) not in BUILT_IN[key]
    }
    with torch.device("meta"), _Unfilled():
        network = Network(
            config.model_copy(update={**own, "pretrained_use": "none"}), lexicon, None, np.zeros(0)
        )
    return trainable_parameters(network)


def training_bytes(config: Config, lexicon: Lexicon) -> int:
    """About the most that a process holds which trains it."""
    return PROCESS_BYTES + BYTES_IN_TRAINING * own_parameters(config, lexicon) + _encoder_bytes(config)


def card_bytes(config: Config) -> int:
    """The same for a GPU's memory."""
    return CARD_BYTES + _encoder_bytes(config)


def _encoder_bytes(config: Config) -> int:
    if config.pretrained_use == "none":
        return 0
    each = BYTES_IN_TRAINING if config.pretrained_use == "tuned" else BYTES_WHEN_FROZEN
    return each * encoder_size(config.pretrained, config.pretrained_revision).parameters


def require_room(config: Config, lexicon: Lexicon) -> None:
    """Refuse a network that this machine cannot train."""
    count, memory = own_parameters(config, lexicon), usable_memory()
    if count * BYTES_IN_TRAINING > memory:
        raise InputError(
            f"The network is too large: its {count / 1e6:,.0f} million parameters need "
            f"{count * BYTES_IN_TRAINING / 2**30:,.0f} GiB of memory to train, and this machine has "
            f"{memory / 2**30:,.0f}. Lower its widths or its depth."
        )
