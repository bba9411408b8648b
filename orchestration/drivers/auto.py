"""`auto`: a sweep in three stages. It prepares a tokeniser, searches, and joins the best."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from orchestration.drivers.driver import OnChange
from orchestration.drivers.launch import launch, opened
from orchestration.drivers.reporting import write_report
from orchestration.execution.executor import Executor
from orchestration.results.auto_folder import write_result
from orchestration.results.findings import baseline_of
from orchestration.results.trial_ensemble import TrialEnsemble
from orchestration.store.creation import Draft, fixed_for
from orchestration.store.records import Trial
from orchestration.store.sweep_data import fingerprints, load_datasets
from orchestration.store.sweep_ledger import ENSEMBLE, Definition, Stage, SweepLedger
from parser.clock import clock
from parser.config.files import changed
from parser.config.origin import Change, changes_between
from parser.config.schema import tags_read_by
from parser.data.dataset import read_dataset
from parser.data.description import Data, DataRecord
from parser.errors import InputError
from parser.evaluation.objective import Objective
from parser.records import write_record
from parser.text.training import TOKENIZER, train_tokenizer
from reports.records import Base
from search_spaces.files import Plan, load_plan

JOIN_SHARE = 0.02  # of the time, which is kept for the last stage


class Single(BaseModel):
    trial: int
    score: float  # on dev, by the objective
    parameters: int | None
    complete: bool
    epochs: int  # whole ones

    @classmethod
    def of(cls, trial: Trial) -> "Single":
        return cls(
            trial=trial.number,
            score=trial.score or 0.0,
            parameters=trial.parameters,
            complete=trial.state == "complete",
            epochs=len(trial.history),
        )


class AutoResult(BaseModel):
    sweep: str
    model: str
    config: str
    report: str
    dev: dict[str, float]
    objective: Objective
    members: list[int]
    weights: list[float]
    unfinished: list[int]  # the members that had not levelled off
    unseen_gain: float
    base: Base
    base_trial: Single | None  # None unless it is ranked
    base_too_slow: bool
    best_trial: Single
    changes: dict[str, Change]  # from the base to the best trial
    trials: int
    words_per_second: float
    tags: str
    pretrained: str | None
    warnings: list[str]
    overlap: int
    keep_overlap: bool
    final_command: str  # which scores the result on the test set


def auto_plan(pretrained: str | None, overrides: Mapping[str, Any], data: Data) -> Plan:
    fixed = {**fixed_for(data), **overrides, **({"pretrained": pretrained} if pretrained else {})}
    return load_plan("auto-pretrained" if pretrained else "auto", None, fixed, data.vectors is not None)


def require_same_request(
    ledger: SweepLedger,
    flags: Mapping[str, Any],
    pretrained: str | None,
    overrides: Mapping[str, Any],
    **given: Any,
) -> None:
    """Whatever is given again must be what the sweep began with. `given` has the seed and the objective."""
    definition, begun = ledger.definition, ledger.definition.data
    if definition.command != "auto":
        raise InputError(f"{ledger.folder} is a sweep that `auto` did not begin. Choose another --name.")
    values = {"seed": definition.seed, **dict(definition.objective)}
    differing = [
        f"--{key.replace('_', '-')}" for key, value in given.items() if value not in (None, values[key])
    ]
    differing += ["--set"] * (changed(definition.base, overrides) != definition.base)
    if (
        pretrained
        and _encoder_of(definition) != changed(definition.base, {"pretrained": pretrained}).pretrained
    ):
        differing.append("--pretrained")
    if vectors := Data(vectors=flags.get("vectors")).vectors:
        known = set(fingerprints([vectors], ledger.folder).values()) & set(definition.sources.values())
        differing += ["--vectors"] * (not known)
    if flags.keys() - {"vectors"}:
        place = {"treebank": None, "train": (), "dev": None} if Data(**flags).is_located else {}
        parts = read_dataset(begun.changed({**place, **flags, "vectors": None})).record.differences(begun)
        differing += ["data"] * bool(set(parts) - {"vectors"})
    if differing:
        raise InputError(
            f"{ledger.folder} began with other {' and '.join(differing)}. "
            "Choose another --name, or give only its name and the time to go on with it."
        )


def run_auto(
    sweep: Draft | SweepLedger,
    executor: Executor,
    out: Path,
    tokenizer: bool,
    deadline: float,
    on_change: OnChange,
) -> AutoResult:
    with opened(sweep, executor, deadline) as ledger:
        _prepare(ledger, tokenizer)
        launch(ledger, executor, on_change, None, deadline - JOIN_SHARE * (deadline - clock.now()))
    return _join(ledger, out)


def _prepare(ledger: SweepLedger, tokenizer: bool) -> None:
    with ledger.driving():
        if not ledger.definition.fills_time:  # `resume --trials` has given it a total
            ledger.redefine(fills_time=True)
        has_tokenizer = (ledger.folder / TOKENIZER).exists()
        if "prepare" in ledger.stages_done and (has_tokenizer or not tokenizer):
            return
        if tokenizer:
            [dataset] = load_datasets(ledger)
            train_tokenizer(ledger.folder, dataset.train, dataset.dev)
        inputs = {"checksums": ledger.definition.data.checksums, "tokenizer": tokenizer}
        result = {"tokenizer": tokenizer or has_tokenizer}
        ledger.store_stage(Stage(name="prepare", inputs=inputs, result=result))


def _join(ledger: SweepLedger, out: Path) -> AutoResult:
    with ledger.driving():
        chosen = TrialEnsemble.choose(ledger, with_unfinished=True)
        result = _result(chosen, *write_result(chosen, out))
        write_record(ledger.folder / ENSEMBLE, chosen.found)
        inputs = {"epochs_by_trial": [len(trial.epochs) for trial in ledger.read_trials()]}
        ledger.store_stage(Stage(name="join", inputs=inputs, result=result.model_dump(mode="json")))
    write_report(ledger, Path(result.report), None)
    return result


def _result(chosen: TrialEnsemble, model: Path, config: Path, report: Path) -> AutoResult:
    ledger, data = chosen.ledger, chosen.ledger.definition.data
    trials = ledger.read_trials()
    baseline, objective = baseline_of(ledger, trials), ledger.definition.objective
    return AutoResult(
        sweep=str(ledger.folder),
        model=str(model),
        config=str(config),
        report=str(report),
        dev={"uas": chosen.found.uas, "las": chosen.found.las} | {objective.metric: chosen.found.score},
        objective=objective,
        members=chosen.found.members,
        weights=chosen.found.weights,
        unfinished=[trial.number for trial in chosen.members if trial.state != "complete"],
        unseen_gain=chosen.found.unseen_gain,
        base=baseline.base,
        base_trial=Single.of(trials[0]) if trials[0].is_ranked else None,
        base_too_slow=trials[0].is_too_slow,
        best_trial=Single.of(chosen.best),
        changes=changes_between(ledger.definition.base, chosen.best.config),
        trials=len(trials),
        words_per_second=chosen.words_per_second,
        tags=tags_read_by(chosen.recipe.configs),
        pretrained=_encoder_of(ledger.definition),
        warnings=baseline.warnings,
        overlap=data.overlap,
        keep_overlap=data.keep_overlap,
        final_command=_final_command(config, data),
    )


def _final_command(config: Path, data: DataRecord) -> str:
    """With a word in capitals for each file that the sweep does not know."""
    unknown = [] if data.is_located else ["--treebank", "FOLDER"]
    unknown += ["--test", "FILE"] * (data.is_located and not data.treebank)
    unknown += ["--vectors", "FILE"] * ("vectors" in data.checksums and not data.vectors)
    return shlex.join(["arcsweep", "final", str(config), *unknown, *data.arguments, "--out", "final"])


def _encoder_of(definition: Definition) -> str | None:
    uses = definition.space.values_of("pretrained_use", definition.base)
    return None if uses == ["none"] else definition.base.pretrained
