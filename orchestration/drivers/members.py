"""Training the members of a recipe side by side, each into a model folder, and joining them."""

import logging
from contextlib import suppress
from pathlib import Path

import torch

from orchestration.drivers.driver import Driver, OnChange
from orchestration.execution.choice import executor_for_few
from orchestration.execution.resources import Resources
from orchestration.execution.worker import EpochResult
from orchestration.results.model_folder import finish_training
from orchestration.store.ledger import Ledger
from orchestration.store.members_ledger import TRAINING, MembersLedger
from orchestration.store.records import State, Trial
from orchestration.tracking.tracker import Tracker
from parser.checksums import is_intact_file
from parser.data.dataset import Dataset
from parser.errors import InputError, RunError
from parser.evaluation.history import Epoch
from parser.model.description import Description, ModelFolder
from parser.model.folder import begin_model, describe
from parser.model.joining import Joined
from parser.model.model import untrained_model
from parser.records import write_record
from parser.storage import require_unused, write_atomically
from parser.training.checkpoint import weights_in
from parser.training.into_folder import IN_THE_WAY
from parser.training.recipe import Recipe

log = logging.getLogger("arcsweep")


class Members(Driver):
    """A trial's model folder is the one that the ledger keeps its weights in."""

    def __init__(
        self,
        ledger: Ledger,
        tracker: Tracker | None,
        trials: list[Trial],
        dataset: Dataset,
        descriptions: list[Description],
        on_change: OnChange,
    ) -> None:
        for trial in trials:
            weights = ledger.weights(trial)
            if is_lost := trial.state == "complete" and not is_intact_file(weights):
                log.warning("%s is damaged or missing, so %s is trained again.", weights, trial.name)
            if is_lost or trial.state == "failed":
                trial.state, trial.failure = "running", None
            description = descriptions[trial.member or 0]
            training = description.training.model_copy(update={"seed": trial.seed})
            description = description.model_copy(update={"training": training})
            if trial.state == "complete":
                with suppress(InputError):  # it stays that of the run which made the weights
                    description = ModelFolder.read(weights.parent).members[0].description
            begin_model(weights.parent, description, dataset.vectors)
        super().__init__(ledger, tracker, trials, [dataset], on_change)
        self.waiting = [trial for trial in trials if trial.state == "running"]

    def train(self, resources: Resources, device: torch.device) -> None:
        executor = executor_for_few(self.waiting, resources, device)
        self.work(executor, "To go on, repeat the command with --resume.")

    def keep_best(self, trial: Trial, result: EpochResult, checkpoint: bytes) -> None:
        """A model folder holds none of dev's sentences."""
        write_atomically(self.ledger.weights(trial), weights_in(checkpoint))

    def end(self, trial: Trial, state: State, failure: str | None = None) -> None:
        if failure is None:
            return super().end(trial, state)
        trial.state, trial.failure = state, failure
        self.record(trial)  # it keeps its checkpoint, since the next launch tries again
        raise RunError(f"{trial.name.capitalize()} failed. {failure}")


def descriptions_of(recipe: Recipe, dataset: Dataset) -> list[Description]:
    """Each network is made once, so that one which cannot be is refused before anything is written."""
    with torch.random.fork_rng([]):
        return [
            describe(
                untrained_model(own.config, dataset.corpus), dataset, own.seed, recipe.metric, own.last_epoch
            )
            for own in recipe.members
        ]


def train_members(
    folder: Path,
    recipe: Recipe,
    dataset: Dataset,
    device: torch.device,
    threads: int,
    resume: bool,
    on_change: OnChange,
) -> tuple[Joined, list[list[Epoch]]]:
    """For `train`. It also returns each member's history."""
    descriptions = descriptions_of(recipe, dataset)
    with (ledger := MembersLedger(folder, recipe)).driving():
        if not resume:
            require_unused(folder, IN_THE_WAY)
        shareable = {"data": dataset.record.without_paths(), "source": {}}
        write_record(folder / TRAINING, recipe.model_copy(update=shareable))
        driver = Members(ledger, None, ledger.read_all(), dataset, descriptions, on_change)
        driver.train(Resources(None, threads, 0 if device.type == "cpu" else "auto"), device)
        joined = finish_training(folder, list(map(ledger.folder_of, driver.trials)), recipe, dataset, device)
    return joined, [trial.history for trial in driver.trials]
