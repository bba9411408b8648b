"""The largest student that a least speed and a most size allow."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any, NamedTuple

import torch

from parser.config.files import changed, load_config, settle_vectors
from parser.config.schema import Config
from parser.data.dataset import Dataset
from parser.devices import cpu_threads
from parser.errors import InputError
from parser.model.dev_votes import votes_on
from parser.model.folder import describe
from parser.model.model import Model, untrained_model
from parser.model.size import stored_bytes
from parser.training.timing import speed_on
from reports.text import size_text, speed_text

STUDENT = "student"
SMALLER: list[dict[str, Any]] = [  # each makes the one before it smaller and faster
    {},
    {"decoder": "transition", "head_loss": 0.7, "lstm_dim": 96, "character_dim": 64},
    {"lstm_layers": 2, "word_dim": 32, "affix_dim": 24, "mlp_layers": [128], "label_mlp_layers": [96]},
    {"vectors": "none", "lstm_dim": 64, "characters": "none", "word_dim": 24, "affix_dim": 16},
    {"lstm_layers": 1, "word_dim": 12, "affix_dim": 12, "mlp_layers": [64], "label_mlp_layers": [64]},
]
EPOCH_WORDS, MOST_SHARE = 120_000, 1000  # labelled words in an epoch, however small the treebank
OTHER_BYTES = 400_000  # in a model's folder: its tokeniser, its card and the files' headers


class Limits(NamedTuple):
    min_speed: float | None = None  # in words a second, on one CPU thread
    max_size: float | None = None  # in MB, of the model's folder


def student_for(dataset: Dataset, changes: Mapping[str, Any], limits: Limits, shares: list[float]) -> Config:
    """`changes` have the last word. `shares` are of further treebanks."""
    base = load_config(STUDENT)
    if dataset.labelled:
        wanted = min(MOST_SHARE, round(EPOCH_WORDS / sum(map(len, dataset.train))))
        share = max(*base.extra_shares(1), wanted)
        base = changed(base, {"extra_share": [*shares, share] if shares else share})
    for step in accumulate(SMALLER, lambda before, own: before | own):
        config = settle_vectors(changed(base, step | dict(changes)), dataset.vectors is not None)
        if config.encoder_name or config.tags == "gold":
            raise InputError(
                "A student reads the words alone. Leave `pretrained_use` and `tags` as they are."
            )
        if not (fault := _fault(config, dataset, limits)):
            return config
    raise InputError(f"Even the smallest student {fault}.")


def _fault(config: Config, dataset: Dataset, limits: Limits) -> str | None:
    if limits == Limits():
        return None
    with torch.random.fork_rng([]):
        model = untrained_model(config, dataset.corpus)
    if limits.max_size and (size := _folder_bytes(model, dataset)) > 1e6 * limits.max_size:
        return f"takes {size_text(size)}, over --max-size {limits.max_size:g}"
    if limits.min_speed and (speed := speed_on(model, dataset.dev)) < limits.min_speed:
        return f"parses {speed_text(speed)}, under --min-speed {limits.min_speed:,.0f}"
    return None


def _folder_bytes(model: Model, dataset: Dataset) -> int:
    with cpu_threads(1):
        votes = [
            (*batch.votes[1:], batch.heads, batch.heads, batch.heads)
            for batch in votes_on(model, dataset.dev)
        ]
    described = len(describe(model, dataset, 0, "las", None).model_dump_json(indent=1).encode())
    voted = sum(array.nbytes for arrays in votes for array in arrays if array is not None)
    return stored_bytes(model) + described + voted + OTHER_BYTES
