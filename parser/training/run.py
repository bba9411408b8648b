"""Training into a model folder, which holds the best epoch so far and can be resumed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError

from parser.config.schema import Config
from parser.data.corpus import Corpus
from parser.errors import InputError
from parser.model_folder import DESCRIPTION, WEIGHTS, read_description, save_description, save_weights
from parser.storage import locked, require_unused, write_atomically
from parser.training.checkpoint import make_checkpoint, restore, weights_of
from parser.training.history import Epoch
from parser.training.trainer import Trainer

CHECKPOINT = "checkpoint.safetensors"
MAY_CHANGE_ON_RESUME = {"epochs", "patience"}
IN_THE_WAY = "Choose another --out, or add --resume to go on with its training."


class Watcher:
    """Is told how training goes. This one ignores it."""

    def started(self, config: Config, words: int, history: Sequence[Epoch]) -> None:
        pass

    def advanced(self, words: int) -> None:
        pass

    def ended_epoch(self, history: Sequence[Epoch]) -> None:
        pass


def is_started(folder: Path) -> bool:
    return (folder / DESCRIPTION).exists()


def train_into(
    folder: Path,
    config: Config,
    corpus: Corpus,
    seed: int,
    device: torch.device,
    resume: bool,
    watchers: Sequence[Watcher] = (),
) -> list[Epoch]:
    training = {"seed": seed, "checksums": corpus.checksums}
    trainer = Trainer(config, corpus, seed, device)
    with locked(folder):
        if resume and is_started(folder):
            _require_same_run(folder, config, training)
            _restore(trainer, folder / CHECKPOINT)
        else:
            require_unused(folder, IN_THE_WAY)
        save_description(trainer.model, folder, training)
        for watcher in watchers:
            watcher.started(config, int(corpus.train.lengths.sum()), trainer.history)

        def advanced(words: int) -> None:
            for watcher in watchers:
                watcher.advanced(words)

        while not trainer.finished:
            trainer.run_epoch(advanced)
            write_atomically(folder / CHECKPOINT, make_checkpoint(trainer))
            _keep_if_best(trainer, folder)
            for watcher in watchers:
                watcher.ended_epoch(trainer.history)
    return trainer.history


def _keep_if_best(trainer: Trainer, folder: Path) -> None:
    if trainer.at_best:
        save_weights(weights_of(trainer), folder)


def _restore(trainer: Trainer, checkpoint: Path) -> None:
    if checkpoint.exists():
        try:
            restore(trainer, checkpoint.read_bytes())
        except (SafetensorError, KeyError) as error:
            raise InputError(f"{checkpoint} is damaged: {error}") from None
        _keep_if_best(trainer, checkpoint.parent)  # in case the run ended between the two writes
    elif checkpoint.with_name(WEIGHTS).exists():
        raise InputError(f"{checkpoint} is missing, so this model cannot be trained further.")


def _require_same_run(folder: Path, config: Config, training: dict[str, Any]) -> None:
    stored, description = read_description(folder)
    before = {**stored.model_dump(mode="json"), "seed": description["training"]["seed"]}
    now = {**config.model_dump(mode="json"), "seed": training["seed"]}
    for key, value in before.items():
        if key not in MAY_CHANGE_ON_RESUME and now[key] != value:
            raise InputError(f"{folder} was trained with {key}={value}, and cannot resume with {now[key]}.")
    for part, checksum in description["training"]["checksums"].items():
        if training["checksums"].get(part) != checksum:
            raise InputError(f"{folder} was trained on other {part} data, and cannot resume on this.")
