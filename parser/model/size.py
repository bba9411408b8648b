"""How large a network is, before any of it is made."""

import json
import logging
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from parser.config.registry import BUILT_IN
from parser.config.schema import Config
from parser.data.corpus import Corpus
from parser.data.lexicon import Lexicon
from parser.encoder.pretrained.loading import encoder_size
from parser.errors import InputError
from parser.machine import CARD_BYTES, usable_memory
from parser.model.model import Model, untrained_model
from parser.model.network import Network

BYTES_IN_TRAINING = 32  # for a parameter: itself, its gradient, Adam's two moments, and a checkpoint's copies
BYTES_WHEN_TUNED = 52  # measured at the peak, which comes while a checkpoint is written
BYTES_WHEN_FROZEN = 5
BYTES_STORED = 4
PROCESS_BYTES = 900 * 2**20  # the libraries, the compiled kernels and a batch
SMALLER_NETWORK = "Lower its widths or its depth."
SMALLER_ENCODER = "`pretrained_use: frozen`, a smaller encoder or a lower `pretrained_depth` takes less."

log = logging.getLogger("arcsweep")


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


def stored_bytes(model: Model) -> int:
    """Of its weights and its vectors, and of a frozen encoder, which its users must have too."""
    config, weights = model.config, sum(tensor.nbytes for tensor in model.network.state_dict().values())
    vectors = model.vectors.table.nbytes + len(json.dumps(model.vectors.keys)) if model.vectors else 0
    is_frozen = config.pretrained_use == "frozen"
    encoder = encoder_size(config.pretrained, config.pretrained_revision).parameters if is_frozen else 0
    return weights + vectors + BYTES_STORED * encoder


def model_bytes(config: Config, corpora: Sequence[Corpus]) -> int:
    """The same for a config, on the corpus that makes it largest."""
    with torch.random.fork_rng([]):
        return max(stored_bytes(untrained_model(config, corpus)) for corpus in corpora)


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
    return (
        PROCESS_BYTES
        + BYTES_IN_TRAINING * own_parameters(config, lexicon)
        + _encoder_bytes(config, BYTES_WHEN_TUNED)
    )


def bytes_with_encoder(config: Config) -> int:
    """The same less the parser's own weights, which need a lexicon. It is 0 with no encoder."""
    return PROCESS_BYTES + _encoder_bytes(config, BYTES_WHEN_TUNED) if config.encoder_name else 0


def parsing_bytes(members: Sequence[Config]) -> int:
    """About the most that a process holds which parses with them. Like frozen encoders are loaded once."""
    frozen = {(c.pretrained, c.pretrained_depth): c for c in members if c.pretrained_use == "frozen"}
    encoders = sum(map(_encoder_parameters, frozen.values())) + sum(map(_tuned_parameters, members))
    return PROCESS_BYTES + BYTES_WHEN_FROZEN * encoders


def card_bytes(config: Config) -> int:
    """About the most of a GPU's memory that its training takes."""
    return CARD_BYTES + _encoder_bytes(config, BYTES_IN_TRAINING)


def require_room(config: Config, lexicon: Lexicon) -> None:
    """Refuse a network that this machine cannot train."""
    own, tuned, memory = own_parameters(config, lexicon), _tuned_parameters(config), usable_memory()
    if (needed := own * BYTES_IN_TRAINING + tuned * BYTES_WHEN_TUNED) > memory:
        raise InputError(
            f"The network is too large: its {(own + tuned) / 1e6:,.0f} million parameters need "
            f"{_gib(needed)} of memory to train, and this machine has {_gib(memory)}. "
            + (SMALLER_ENCODER if tuned > own else SMALLER_NETWORK)
        )


def require_disk(configs: Sequence[Config], lexicon: Lexicon, folder: Path, at_once: int = 1) -> None:
    """Refuse runs whose files do not fit under `folder`, which need not exist yet.

    Each config leaves its weights. A run in training also has a checkpoint, and the next one beside it while
    that is written. What the folder holds of such files counts as room, so that a run can be resumed.
    """
    sizes = [(own_parameters(config, lexicon), _tuned_parameters(config)) for config in configs]
    largest, (own, tuned) = max(zip(configs, sizes, strict=True), key=lambda pair: sum(pair[1]))
    copies = 4 if largest.averaging else 3  # the weights, Adam's two moments, and any average
    checkpoint = copies * BYTES_STORED * (own + tuned)
    needed = BYTES_STORED * sum(map(sum, sizes)) + 2 * at_once * checkpoint
    folder = folder.absolute()
    free = shutil.disk_usage(next(place for place in (folder, *folder.parents) if place.exists())).free
    free += sum(file.stat().st_size for file in folder.rglob("*.safetensors"))
    if needed > free:
        advice = f" {SMALLER_ENCODER}" if tuned > own else ""
        raise InputError(
            f"{folder} has room for {_gib(free)}, and training needs {_gib(needed)} there: a checkpoint "
            f"takes {_gib(checkpoint)}. Free some space, or use another disk.{advice}"
        )
    if tuned:
        log.info(
            "With a tuned encoder, a run takes about %s of memory and a checkpoint %s. The disk needs %s.",
            *map(_gib, (training_bytes(largest, lexicon), checkpoint, needed)),
        )


def _encoder_parameters(config: Config) -> int:
    if config.pretrained_use == "none":
        return 0
    return encoder_size(config.pretrained, config.pretrained_revision, config.pretrained_depth).parameters


def _tuned_parameters(config: Config) -> int:
    return _encoder_parameters(config) if config.pretrained_use == "tuned" else 0


def _encoder_bytes(config: Config, when_tuned: int) -> int:
    return _encoder_parameters(config) * (
        when_tuned if config.pretrained_use == "tuned" else BYTES_WHEN_FROZEN
    )


def _gib(size: int) -> str:
    return f"{size / 2**30:,.1f} GiB"
