"""What `auto` adds to a sweep: its space, going on with one that exists, and the folder of its result."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from orchestration.drivers.reporting import write_report
from orchestration.results.findings import baseline_of
from orchestration.results.trial_ensemble import TrialEnsemble
from orchestration.store.records import Run, read_record, write_record
from orchestration.store.sweep_data import fingerprints
from orchestration.store.sweep_ledger import ENSEMBLE, Definition, SweepLedger
from orchestration.tracking.model_files import mlflow_files
from parser.config.files import changed
from parser.config.origin import Change, changes_between
from parser.config.schema import Config, tags_read_by
from parser.data.corpus import checksums
from parser.data.treebank import Treebank
from parser.errors import InputError
from parser.evaluation.objective import Objective
from parser.storage import locked, require_unused, write_atomically
from reports.records import Base
from search_spaces.files import Plan, load_plan

RESULT = "result"  # in the sweep's folder, unless another is named
OWNER, MODEL, CONFIG, REPORT = "sweep-id.json", "model", "best.yaml", "report.html"


class Owner(BaseModel):
    sweep: str  # the id of the one whose result a folder holds


class Single(BaseModel):
    trial: int
    las: float  # on dev
    score: float  # by the objective
    parameters: int | None
    complete: bool

    @classmethod
    def of(cls, trial: Run) -> "Single":
        return cls(
            trial=trial.number,
            las=trial.best_las or 0.0,
            score=trial.score or 0.0,
            parameters=trial.parameters,
            complete=trial.state == "complete",
        )


class AutoResult(BaseModel):
    sweep: str
    model: str
    config: str
    report: str
    dev: dict[str, float]
    objective: Objective
    members: list[int]
    unfinished: list[int]  # the members that the time cut short
    unseen_gain: float
    base: Base
    base_trial: Single | None  # None unless it is complete
    base_too_slow: bool
    best_trial: Single
    changes: dict[str, Change]  # from the base to the best trial
    trials: int
    words_per_second: float
    tags: str
    pretrained: str | None
    warnings: list[str]


def auto_plan(pretrained: str | None, overrides: Mapping[str, Any], with_vectors: bool) -> Plan:
    if pretrained is None:
        plan = load_plan("auto", None, overrides, with_vectors)
    else:
        plan = load_plan("auto-pretrained", None, {**overrides, "pretrained": pretrained}, with_vectors)
    if not plan.space.fit_epochs:
        raise InputError("`auto` fits `epochs` to the time, so it cannot be set.")
    return plan


def require_same_request(
    ledger: SweepLedger,
    treebank: Treebank | None,
    vectors: Path | None,
    pretrained: str | None,
    overrides: Mapping[str, Any],
    seed: int | None,
    metric: str | None,
    min_speed: float | None,
) -> None:
    """Whatever is given again must be what the sweep began with."""
    definition, differing = ledger.definition, []
    if not definition.space.fit_epochs or definition.datasets > 1:
        raise InputError(f"{ledger.folder} is a sweep that `auto` did not begin. Choose another --name.")
    if treebank:
        sums = checksums(*treebank.read_train_and_dev(definition.preparation), None)
        differing += ["data"] * (not sums.items() <= definition.checksums.items())
    if vectors and not set(fingerprints([vectors], ledger.folder).values()) & set(
        definition.sources.values()
    ):
        differing.append("--vectors")
    if pretrained and _encoder_of(definition) != changed(Config(), {"pretrained": pretrained}).pretrained:
        differing.append("--pretrained")
    differing += ["--set"] * (changed(definition.base, overrides) != definition.base)
    differing += ["--seed"] * (seed not in (None, definition.seed))
    differing += ["--metric"] * (metric not in (None, definition.objective.metric))
    differing += ["--min-speed"] * (min_speed not in (None, definition.objective.min_speed))
    if differing:
        raise InputError(
            f"{ledger.folder} began with other {' and '.join(differing)}. "
            "Choose another --name, or give only its name and the time to go on with it."
        )


def require_ours(out: Path, definition: Definition, sweep: Path) -> None:
    """The folder must be unused, or hold an earlier result of this sweep."""
    place, own = out.resolve(), sweep.resolve()
    if own.is_relative_to(place) or (place.is_relative_to(own) and place != own / RESULT):
        raise InputError(f"--out {out} and the sweep's folder, {sweep}, lie one inside the other.")
    with suppress(OSError, InputError):
        if read_record(Owner, out / OWNER).sweep == definition.id:
            return
    require_unused(out, "Choose another --out.")
    if place != own / RESULT:
        out.mkdir(parents=True, exist_ok=True)  # so that a place which cannot be written is refused now


def write_result(ledger: SweepLedger, out: Path) -> AutoResult:
    with ledger.driving():
        chosen = TrialEnsemble.choose(ledger, with_unfinished=True)
        with locked(out):
            require_ours(out, ledger.definition, ledger.folder)
            write_record(out / OWNER, Owner(sweep=ledger.definition.id))
            _replace_model(chosen, out)
            write_atomically(out / CONFIG, chosen.config_text())
        write_record(ledger.folder / ENSEMBLE, chosen.found)
    write_report(ledger, out / REPORT, None)
    trials = ledger.read_runs()
    baseline, objective = baseline_of(ledger, trials), ledger.definition.objective
    return AutoResult(
        sweep=str(ledger.folder),
        model=str(out / MODEL),
        config=str(out / CONFIG),
        report=str(out / REPORT),
        dev={"uas": chosen.found.uas, "las": chosen.found.las}
        | {objective.metric: chosen.found.score or 0.0},
        objective=objective,
        members=chosen.found.members,
        unfinished=[trial.number for trial in chosen.members if trial.state != "complete"],
        unseen_gain=chosen.found.unseen_gain,
        base=baseline.base,
        base_trial=Single.of(trials[0]) if trials[0].state == "complete" else None,
        base_too_slow=trials[0].is_too_slow,
        best_trial=Single.of(chosen.best),
        changes=changes_between(ledger.definition.base, chosen.best.config),
        trials=len(trials),
        words_per_second=chosen.words_per_second,
        tags=tags_read_by(chosen.configs),
        pretrained=_encoder_of(ledger.definition),
        warnings=baseline.warnings,
    )


def _replace_model(chosen: TrialEnsemble, out: Path) -> None:
    """The earlier one stays until the new one is whole."""
    new, old = out / f".{MODEL}.partial", out / f".{MODEL}.old"
    for leftover in (new, old):
        shutil.rmtree(leftover, ignore_errors=True)
    chosen.write_model(new)
    for name, text in mlflow_files(chosen.configs).items():
        write_atomically(new / name, text)
    with suppress(FileNotFoundError):
        (out / MODEL).rename(old)
    new.rename(out / MODEL)
    shutil.rmtree(old, ignore_errors=True)


def _encoder_of(definition: Definition) -> str | None:
    uses = definition.space.values_of("pretrained_use", definition.base)
    return None if uses == ["none"] else definition.base.pretrained
