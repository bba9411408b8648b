"""Training the members of an ensemble side by side, and joining them."""

import logging
from pathlib import Path

import torch

from orchestration.drivers.driver import Driver, OnChange
from orchestration.execution.choice import executor_for_few
from orchestration.execution.resources import Resources
from orchestration.execution.worker import EpochResult
from orchestration.store.members_ledger import MembersLedger, TrainingRecord, begun_training
from orchestration.store.records import Run, State
from parser.checksums import is_intact_file
from parser.config.schema import Config
from parser.data.corpus import Corpus
from parser.errors import InputError, RunError
from parser.model.ensemble_folder import Joined, join, members_votes
from parser.model.folder import save_description
from parser.model.model import untrained_model
from parser.storage import require_unused, write_atomically
from parser.training.checkpoint import weights_in
from parser.training.into_folder import IN_THE_WAY

log = logging.getLogger("arcsweep")


class Members(Driver):
    def __init__(self, ledger: MembersLedger, on_change: OnChange) -> None:
        runs = ledger.read_all()
        for run in runs:
            if run.state == "complete" and not is_intact_file(ledger.weights(run)):
                log.warning(
                    "%s is damaged or missing, so %s is trained again.", ledger.weights(run), run.name
                )
            elif run.state == "complete":
                continue
            run.state, run.failure = "running", None
        super().__init__(ledger, None, runs, on_change)
        self.waiting = [run for run in runs if run.state == "running"]

    def keep_best(self, run: Run, result: EpochResult, checkpoint: bytes) -> None:
        """A model folder holds none of dev's sentences."""
        write_atomically(self.ledger.weights(run), weights_in(checkpoint))

    def end(self, run: Run, state: State, failure: str | None = None) -> None:
        if failure is not None:  # it keeps its checkpoint, since the next launch tries again
            raise RunError(f"Member {run.member} failed. {failure}")
        super().end(run, state)


def train_members(
    folder: Path,
    members: list[Config],
    corpus: Corpus,
    seed: int,
    device: torch.device,
    threads: int,
    resume: bool,
    on_change: OnChange,
) -> tuple[Joined, list[Run]]:
    asked = TrainingRecord(
        members=members, seed=seed, checksums=corpus.checksums, preparation=corpus.lexicon.preparation
    )
    with torch.random.fork_rng([]):
        untrained = [untrained_model(config, corpus) for config in members]
    with (ledger := MembersLedger(folder, members, seed)).driving():
        if not (resume and (stored := begun_training(folder))):
            require_unused(folder, IN_THE_WAY)
        elif stored != asked:
            raise InputError(f"{folder} was begun with other members, data or seed. Choose another --out.")
        ledger.begin(asked)
        driver = Members(ledger, on_change)
        for run in driver.runs:
            training = {"seed": run.seed, "checksums": corpus.checksums}
            save_description(untrained.pop(0), ledger.folder_of(run), training)
        resources = Resources(None, threads, 0 if device.type == "cpu" else None, None)
        executor = executor_for_few(driver.waiting, resources, device)
        driver.work(executor, [corpus], "To go on, repeat the command with --resume.")
        votes = members_votes([ledger.folder_of(run) for run in driver.runs], corpus.dev, device)
        return join(folder, len(members), votes, {"seed": seed, "checksums": corpus.checksums}), driver.runs
