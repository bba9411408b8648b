"""Training into a model folder, which holds the best epoch so far and can be resumed."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch

from parser.checksums import is_intact_file
from parser.data.dataset import Dataset
from parser.errors import DamageError, InputError
from parser.evaluation.history import Epoch
from parser.evaluation.objective import most_epochs
from parser.model.description import CHECKPOINT, WEIGHTS, ModelFolder
from parser.model.dev_votes import DEV_VOTES
from parser.model.folder import begin_model, describe, save_weights
from parser.storage import locked, remove, require_unused, write_atomically
from parser.training.checkpoint import make_checkpoint, restore
from parser.training.run import Run
from parser.training.trainer import Trainer

IN_THE_WAY = "Choose another --out, or add --resume to go on with its training."

log = logging.getLogger("arcsweep")


class Watcher:
    """Is told how training goes. This one ignores it."""

    def started(self, run: Run, words: int, history: Sequence[Epoch]) -> None:
        pass

    def advanced(self, words: int) -> None:
        pass

    def ended_epoch(self, history: Sequence[Epoch]) -> None:
        pass


@contextmanager
def trained_into(
    folder: Path, run: Run, dataset: Dataset, device: torch.device, resume: bool, watcher: Watcher
) -> Iterator[list[Epoch]]:
    """Gives the history of the finished run, while the folder is still locked."""
    corpus = dataset.corpus
    trainer = Trainer.of(run, corpus, device)
    with locked(folder):
        if not resume:
            require_unused(folder, IN_THE_WAY)
        elif not _restore(trainer, folder):
            trainer = Trainer.of(run, corpus, device)
        if trainer.finished:  # the description stays that of the run which made the weights
            description = ModelFolder.read(folder).members[0].description
        else:
            description = describe(trainer.model, dataset, run.seed, run.objective.metric, run.last_epoch)
            remove(folder / DEV_VOTES)
        begin_model(folder, description, dataset.vectors)
        corpus.tell_coverage()
        watcher.started(run, int(corpus.epoch_lengths(run.config).sum()), trainer.history)
        while not trainer.finished:
            trainer.run_epoch(watcher.advanced)
            write_atomically(folder / CHECKPOINT, make_checkpoint(trainer))
            _keep_if_best(trainer, folder)
            watcher.ended_epoch(trainer.history)
        history = trainer.history
        del trainer
        log.info("Training stopped %s.", run.objective.ending_text(history, run.config))
        yield history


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
    if most_epochs(trainer.config) < len(trainer.history):
        raise InputError(
            f"{folder} has trained for {len(trainer.history)} epochs, and cannot resume with "
            f"epochs={trainer.config.epochs}. For a shorter run, choose another --out."
        )
    _keep_if_best(trainer, folder)  # in case the run ended between the two writes
    if not (whole := is_intact_file(weights)):
        log.warning("%s is damaged or missing, and held the best epoch. Training starts again.", weights)
    return whole
