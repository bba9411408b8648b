"""What a sweep has found so far. It reads the ledger alone, so it works while the sweep runs."""

from typing import Any, Literal

from pydantic import BaseModel

from orchestration.results.findings import baseline_of, confirmation_of, result_of
from orchestration.results.trial_rows import Rows, curve_rows, trial_rows
from orchestration.store.about import About
from orchestration.store.records import State, Trial, pooled_score, ranked
from orchestration.store.sweep_ledger import DEFINITION, Definition, Stage, SweepLedger
from parser.evaluation.objective import Objective
from parser.storage import is_locked
from reports.records import Base, Confirmation, Ensembling


class TrialStatus(BaseModel):
    number: int
    state: State
    params: dict[str, Any]
    seed: int
    tags: str
    score: float | None  # by the objective
    epochs: int
    hosts: list[str]
    mlflow_run_id: str | None
    failure: str | None
    label: str | None  # of a config that the user added
    by_treebank: dict[str, float]
    speed: float | None  # with --min-speed
    too_slow: bool

    @classmethod
    def of(cls, trial: Trial, definition: Definition) -> "TrialStatus":
        own = {name: getattr(trial, name) for name in cls.model_fields if hasattr(trial, name)}
        own |= {"epochs": len(trial.epochs), "by_treebank": definition.scores_by_treebank(trial)}
        return cls(**own, tags=trial.config.tags, too_slow=trial.is_too_slow)


class ConfigStatus(BaseModel):
    """The complete trials that differ only in their seed."""

    trials: list[int]
    score: float


class SweepStatus(BaseModel):
    kind: Literal["sweep"] = "sweep"
    sweep: str
    command: str  # which began it
    stages: list[Stage]  # of `auto`
    about: About
    active: bool
    total: int
    strategy: str
    objective: Objective
    treebanks: list[str]
    folds: int
    overlap: int
    keep_overlap: bool
    result: Ensembling | None  # of `auto`
    best: int | None
    base: Base
    warnings: list[str]
    confirmation: Confirmation | None
    configs: list[ConfigStatus]
    trials: list[TrialStatus]
    table: Rows
    curves: Rows


def sweep_status(ledger: SweepLedger) -> SweepStatus:
    definition, trials = ledger.definition, ledger.read_trials()
    groups, baseline = ranked(trials), baseline_of(ledger, trials)
    return SweepStatus(
        sweep=str(ledger.folder),
        command=definition.command,
        stages=list(ledger.stages.values()),
        about=About.of(ledger.folder / DEFINITION, definition.names),
        active=is_locked(ledger.folder),
        total=definition.trials,
        strategy=definition.space.strategy,
        objective=definition.objective,
        treebanks=definition.names,
        folds=definition.folds,
        overlap=sum(data.overlap for data in definition.treebanks),
        keep_overlap=definition.data.keep_overlap,
        result=result_of(ledger, trials),
        best=groups[0][0].number if groups else None,
        base=baseline.base,
        warnings=baseline.warnings,
        confirmation=confirmation_of(ledger, trials),
        configs=[
            ConfigStatus(trials=[trial.number for trial in group], score=pooled_score(group))
            for group in sorted(groups, key=lambda group: group[0].number)
        ],
        trials=[TrialStatus.of(trial, definition) for trial in trials],
        table=trial_rows(definition, trials),
        curves=curve_rows(definition, trials),
    )
