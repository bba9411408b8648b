"""Training into a model folder, which holds the best epoch so far and can be resumed."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from parser.checksums import is_intact_file
from parser.config.schema import Config
from parser.data.corpus import Corpus
from parser.errors import DamageError, InputError
from parser.evaluation.history import Epoch
from parser.model.description import CHECKPOINT, DESCRIPTION, WEIGHTS, read_description
from parser.model.dev_votes import DEV_VOTES, save_dev_votes, votes_on
from parser.model.folder import load_weights, save_description, save_vectors, save_weights
from parser.storage import locked, remove, require_unused, write_atomically
from parser.training.checkpoint import make_checkpoint, restore
from parser.training.continuing import Start
from parser.training.trainer import Trainer

MAY_CHANGE_ON_RESUME = {"epochs", "patience"}
IN_THE_WAY = "Choose another --out, or add --resume to go on with its training."

log = logging.getLogger("arcsweep")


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
    watcher: Watcher,
    start: Start | None = None,
) -> list[Epoch]:
    training = {"seed": seed, "checksums": corpus.checksums}
    trainer = Trainer(config, corpus, seed, device, start=start)
    with locked(folder):
        if resume and is_started(folder):
            _require_same_run(folder, config, training)
            if not _restore(trainer, folder):
                trainer = Trainer(config, corpus, seed, device, start=start)
        else:
            require_unused(folder, IN_THE_WAY)
        if trainer.finished:  # the description stays that of the run which made the weights
            save_vectors(trainer.model, folder)
        else:
            remove(folder / DEV_VOTES)
            save_description(trainer.model, folder, training)
        corpus.tell_coverage()
        watcher.started(config, int(corpus.train.lengths.sum()), trainer.history)
        while not trainer.finished:
            trainer.run_epoch(watcher.advanced)
            write_atomically(folder / CHECKPOINT, make_checkpoint(trainer))
            _keep_if_best(trainer, folder)
            watcher.ended_epoch(trainer.history)
        if not is_intact_file(folder / DEV_VOTES):
            load_weights(trainer.model, folder / WEIGHTS)
            save_dev_votes(votes_on(trainer.model, corpus.dev), folder)
    log.info("Training stopped %s.", trainer.objective.ending_text(trainer.history, config))
    return trainer.history


def _keep_if_best(trainer: Trainer, folder: Path) -> None:
    if trainer.at_best:
        save_weights(trainer.network.stored_weights(), folder)


def _restore(trainer: Trainer, folder: Path) -> bool:
    """Whether training can go on from the checkpoint. If not, its seed leads to the same place again."""
    checkpoint, weights = folder / CHECKPOINT, folder / WEIGHTS
    try:
        restore(trainer, checkpoint.read_bytes())
    except (DamageError, FileNotFoundError) as error:
        fault = f"damaged ({error})" if checkpoint.exists() else "missing"
        if is_intact_file(weights):
            raise InputError(
                f"{checkpoint} is {fault}, so this model cannot be trained further. It still parses. "
                "To train it anew, choose another --out."
            ) from None
        if checkpoint.exists() or weights.exists():
            log.warning("%s is %s, and there are no whole weights. Training starts again.", checkpoint, fault)
        return False
    if trainer.config.epochs < len(trainer.history):
        raise InputError(
            f"{folder} has trained for {len(trainer.history)} epochs, and cannot resume with "
            f"epochs={trainer.config.epochs}. For a shorter run, choose another --out."
        )
    _keep_if_best(trainer, folder)  # in case the run ended between the two writes
    if not (whole := is_intact_file(weights)):
        log.warning("%s is damaged or missing, and held the best epoch. Training starts again.", weights)
    return whole


def _require_same_run(folder: Path, config: Config, training: dict[str, Any]) -> None:
    stored, description = read_description(folder)
    before = {**stored.model_dump(mode="json"), "seed": description["training"]["seed"]}
    now = {**config.model_dump(mode="json"), "seed": training["seed"]}
    for key, value in before.items():
        if key not in MAY_CHANGE_ON_RESUME and now[key] != value:
            raise InputError(f"{folder} was trained with {key}={value}, and cannot resume with {now[key]}.")
    then, now = description["training"]["checksums"], training["checksums"]
    for part in then | now:
        if then.get(part) != now.get(part):
            if part == "from" or part.startswith("extra"):
                flag = "--from" if part == "from" else "--extra-train"
                raise InputError(f"{folder} can only resume with the {flag} that it began with, if any.")
            raise InputError(f"{folder} was trained on other {part} data, and cannot resume on this.")
