"""Which pretrained encoders a new `auto` tries."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch

from parser.config.schema import Config
from parser.data.dataset import Dataset
from parser.encoder.pretrained.encoder import require_encoder
from parser.encoder.pretrained.hub import MissingEncoderError, OutOfReachError, UnsuitableEncoderError
from parser.machine import usable_memory

NONE, DEFAULT, LARGE = "none", "FacebookAI/xlm-roberta-base", "FacebookAI/xlm-roberta-large"
# What a large encoder and fine-tuning take: time, a card, memory, and a disk for their checkpoints
LEAST_SECONDS, LEAST_CARD, LEAST_MEMORY, LEAST_DISK = 7200, 40 * 10**9, 64 * 10**9, 200 * 10**9

log = logging.getLogger("arcsweep")


class Encoders(NamedTuple):
    named: Sequence[str] = ()  # by the user
    unasked: Sequence[str] = ()
    tunes: bool = False  # trials may fine-tune them

    @classmethod
    def wanted(cls, given: Sequence[str], overrides: Mapping[str, Any], seconds: float) -> "Encoders":
        """An encoder or a use that `--set` fixes is the user's own choice, to which nothing is added."""
        named = [full_name(name) for name in [*given, overrides.get("pretrained", NONE)] if name != NONE]
        if overrides.get("pretrained_use") == NONE:
            return cls()
        if NONE in given or "pretrained" in overrides or (named and "pretrained_use" in overrides):
            return cls(list(dict.fromkeys(named)))
        is_large = seconds >= LEAST_SECONDS and _has_large_machine()
        unasked = [name for name in [DEFAULT, *[LARGE] * is_large] if name not in named]
        return cls(list(dict.fromkeys(named)), unasked, is_large)

    def fetch(self, revision: str | None, datasets: Sequence[Dataset]) -> tuple[list[str], dict[str, str]]:
        """Those that can be used, and why each other cannot. A wrong name of the user's is an error."""
        usable, left_out = [], {}
        for name in [*self.named, *self.unasked]:
            try:
                require_encoder(name, revision, *(dataset.words for dataset in datasets))
                usable.append(name)
            except (MissingEncoderError, UnsuitableEncoderError) as error:
                if name in self.named and not isinstance(error, OutOfReachError | UnsuitableEncoderError):
                    raise
                left_out[name] = str(error)
                log.warning("%s The search goes on without it.", error)
        return usable, left_out


def full_name(encoder: str) -> str:
    """As a config has it."""
    return Config.model_validate({"pretrained": encoder}).pretrained


def _has_large_machine() -> bool:
    if not torch.cuda.is_available() or torch.cuda.get_device_properties(0).total_memory < LEAST_CARD:
        return False
    return usable_memory() >= LEAST_MEMORY and shutil.disk_usage(Path.cwd()).free >= LEAST_DISK
