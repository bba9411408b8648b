"""What a folder holds: a sweep, a `final` run, a model, or a workspace of these. It needs no torch."""

import os
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from pydantic import BaseModel

from orchestration.results.final_scores import FinalScores, final_scores
from orchestration.results.findings import result_of
from orchestration.store.about import About
from orchestration.store.final_ledger import FINAL_RECORD, FinalLedger, finals_of
from orchestration.store.members_ledger import TRAINING
from orchestration.store.records import pooled_score, ranked
from orchestration.store.scored_configs import uses_of
from orchestration.store.sweep_ledger import DEFINITION, SweepLedger
from parser.config.schema import tags_read_by
from parser.errors import InputError
from parser.model.description import DESCRIPTION, ModelFolder
from parser.storage import is_locked

Kind = Literal["sweep", "final", "model"]
MARKS: dict[str, Kind] = {DEFINITION: "sweep", FINAL_RECORD: "final", DESCRIPTION: "model", TRAINING: "model"}


class Entry(BaseModel):
    folder: str
    kind: Kind
    state: Literal["running", "stopped", "finished", "unreadable"]
    bytes: int
    about: About | None = None
    score: float | None = None
    score_name: str | None = None  # such as "dev LAS"
    fault: str | None = None  # why it is unreadable


class FinalStatus(Entry):
    name: str | None  # of its config
    scores: FinalScores | None  # None until a seed is scored


class ModelStatus(Entry):
    members: int
    tags: str | None  # None until every member is described


class WorkspaceStatus(BaseModel):
    folder: str
    kind: Literal["workspace"] = "workspace"
    entries: list[Entry]  # the oldest first


def kind_of(folder: Path) -> Kind | None:
    return next((kind for name, kind in MARKS.items() if os.access(folder / name, os.F_OK)), None)


def folders_in(workspace: Path) -> list[Path]:
    """Those directly inside it. It refuses a folder that is no workspace."""
    found = [own for own in sorted(workspace.glob("*")) if kind_of(own)]
    if not (found or (workspace.is_dir() and finals_of(workspace))):
        raise InputError(
            f"{workspace} is not a sweep folder, a `final` folder or a model, and holds none of these."
        )
    return found


def workspace_status(workspace: Path) -> WorkspaceStatus:
    inside = folders_in(workspace)
    outside = sorted(set(finals_of(workspace)) - {own.resolve() for own in inside})
    entries = [_entry(folder) for folder in [*inside, *(Path(os.path.relpath(own)) for own in outside)]]
    return WorkspaceStatus(
        folder=str(workspace), entries=sorted(entries, key=lambda e: e.about.date if e.about else "")
    )


def final_status(folder: Path) -> FinalStatus:
    ledger = FinalLedger.open(folder)
    record, treebank = ledger.record, ledger.record.data.name
    uses = uses_of(ledger.workspace, record.data.checksums["test"]) if ledger.workspace else None
    return FinalStatus(
        **_common(folder, "final", ledger.is_finished),
        about=About.of(folder / FINAL_RECORD, [treebank] if treebank else []),
        score=fmean(seed.test["las"] for seed in record.seeds.values()) if record.seeds else None,
        score_name="test LAS",
        name=record.name,
        scores=final_scores(ledger, sorted(record.seeds), len(uses) if uses else None)
        if record.seeds
        else None,
    )


def model_status(folder: Path) -> ModelStatus:
    model = ModelFolder.read(folder) if (folder / DESCRIPTION).exists() else None
    configs, about = model.configs if model else [], About.of(folder / (DESCRIPTION if model else TRAINING))
    return ModelStatus(
        **_common(folder, "model", model is not None and model.is_trained),
        about=about,
        score=about.scores.get("dev", {}).get("las"),
        score_name="dev LAS",
        members=len(configs),
        tags=tags_read_by(configs) if configs else None,
    )


def _entry(folder: Path) -> Entry:
    kind = kind_of(folder)
    assert kind
    try:
        return {"sweep": _sweep_entry, "final": final_status, "model": model_status}[kind](folder)
    except (InputError, OSError) as error:
        return Entry(
            folder=str(folder), kind=kind, state="unreadable", bytes=bytes_in(folder), fault=str(error)
        )


def _sweep_entry(folder: Path) -> Entry:
    ledger = SweepLedger(folder)
    definition, trials = ledger.definition, ledger.read_trials()
    result = result_of(ledger, trials)
    groups, ended = ranked(trials), sum(trial.state != "running" for trial in trials)
    return Entry(
        **_common(folder, "sweep", ended >= definition.trials),
        about=About.of(folder / DEFINITION, definition.names),
        score=result.result_score
        if result and result.current
        else pooled_score(groups[0])
        if groups
        else None,
        score_name=f"dev {definition.objective.label}",
    )


def _common(folder: Path, kind: Kind, is_finished: bool) -> dict[str, Any]:
    state = "running" if is_locked(folder) else "finished" if is_finished else "stopped"
    return {"folder": str(folder), "kind": kind, "state": state, "bytes": bytes_in(folder)}


def bytes_in(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # a running sweep removes files
            total += path.stat().st_size if path.is_file() else 0
    return total
