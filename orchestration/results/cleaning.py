"""Freeing the files that finished work no longer needs."""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from pydantic import BaseModel

from orchestration.results.findings import confirmation_of
from orchestration.results.inventory import folders_in, kind_of
from orchestration.store.final_ledger import FinalLedger
from orchestration.store.records import best_trial
from orchestration.store.sweep_ledger import ENSEMBLE, SweepLedger
from parser.errors import InputError, InUseError
from parser.model.description import CHECKPOINT, DESCRIPTION, ModelFolder
from parser.storage import is_locked, locked, remove
from reports.records import Ensembling


class Spare(BaseModel):
    """Files of one folder that can go for one reason."""

    folder: str
    what: str
    prevents: str | None
    files: list[str]
    bytes: int


class Cleaning(BaseModel):
    deleted: bool
    bytes: int
    spare: list[Spare]
    left: dict[str, str]  # why a folder was passed over


Found = Iterator[tuple[str, str | None, list[Path]]]  # what, what its loss prevents, and the files


def clean(path: Path, delete: bool) -> Cleaning:
    """Of a workspace, only what lies inside it."""
    spare, left = list[Spare](), {}
    for folder in [path] if kind_of(path) else folders_in(path):
        try:
            if folder != path and folder.is_symlink():
                raise InputError(f"{folder} is a link to another place.")
            if is_locked(folder):
                raise InUseError(f"{folder} is in use by another arcsweep process.")
            with locked(folder) if delete else nullcontext():
                found = _spare_in(folder)
                for file in (file for own in found for file in own.files if delete):
                    remove(Path(file))
            spare += found
        except InputError as error:
            if folder == path:
                raise
            left[str(folder)] = str(error)
    return Cleaning(deleted=delete, bytes=sum(own.bytes for own in spare), spare=spare, left=left)


def _spare_in(folder: Path) -> list[Spare]:
    finder = {"sweep": _in_sweep, "final": _in_final, "model": _in_model}[kind_of(folder) or "model"]
    return [
        Spare(
            folder=str(folder),
            what=what,
            prevents=prevents,
            files=list(map(str, files)),
            bytes=sum(file.stat().st_size for file in files),
        )
        for what, prevents, paths in finder(folder)
        if (files := [path for path in paths if path.is_file()])
    ]


def _in_model(folder: Path) -> Found:
    if (folder / DESCRIPTION).exists() and ModelFolder.read(folder).is_trained:
        yield "the checkpoint", "training it for more epochs with `train --resume`", [folder / CHECKPOINT]


def _in_final(folder: Path) -> Found:
    ledger = FinalLedger.open(folder)
    done = [run for run in ledger.read_all() if run.state == "complete"]
    yield "the checkpoints of finished seeds", None, list(map(ledger.checkpoint, done))
    if ledger.is_finished:
        yield "the shared taggers", None, sorted(ledger.taggers.glob("*.safetensors"))


def _in_sweep(folder: Path) -> Found:
    ledger = SweepLedger(folder)
    trials = ledger.read_trials()
    best, confirmation = best_trial(trials), confirmation_of(ledger, trials)
    ensembling = ledger.read(Ensembling, ENSEMBLE)
    kept = {
        best and best.number,
        confirmation and confirmation.winner,
        *(ensembling.members if ensembling else []),
    }
    leaders = {trial.identity for trial in trials if trial.number in kept}
    ended = [trial for trial in trials if trial.state != "running"]
    yield (
        "the weights of trials other than the best, the confirmed winner and an ensemble's members",
        "`export --model` for those trials, and their use in an ensemble",
        [ledger.weights(trial) for trial in ended if trial.identity not in leaders],
    )
    yield (
        "the checkpoints of paused trials",
        "promoting them in a longer search",
        [ledger.checkpoint(trial) for trial in trials if trial.state == "paused"],
    )
    if all(run.state != "running" for run in ledger.read_all()):
        yield "the shared taggers", None, sorted(ledger.taggers.glob("*.safetensors"))
