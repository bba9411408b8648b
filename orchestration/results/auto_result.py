"""What `auto` prints."""

import shlex
from pathlib import Path

from pydantic import BaseModel

from orchestration.results.findings import baseline_of
from orchestration.results.source_gains import advice, source_gains
from orchestration.results.trial_ensemble import TrialEnsemble
from orchestration.store.records import Trial
from parser.config.origin import Change, changes_between
from parser.config.schema import tags_read_by
from parser.data.description import DataRecord
from parser.evaluation.objective import Objective
from parser.text.training import TOKENIZER
from reports.records import Base, Delivery, SourceGain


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


class AutoResult(Delivery):
    sweep: str
    report: str
    objective: Objective
    members: list[int]
    weights: list[float]
    members_score: float  # which is the result's, unless that is their student
    unfinished: list[int]  # the members that had not levelled off
    unseen_gain: float
    base: Base
    base_trial: Single | None  # None unless it is ranked
    base_too_slow: bool
    best_trial: Single
    changes: dict[str, Change]  # from the base to the best trial
    trials: int
    tags: str
    pretrained: str | None  # the encoders that the result reads
    tokenizer: bool
    fast: Delivery | None
    sources: list[SourceGain]
    advice: list[str]
    warnings: list[str]
    overlap: int
    keep_overlap: bool
    final_command: str  # which scores the result on the test set

    @classmethod
    def of(cls, chosen: TrialEnsemble, model: Delivery, fast: Delivery | None, report: Path) -> "AutoResult":
        ledger, data, found = chosen.ledger, chosen.ledger.definition.data, chosen.found
        trials = ledger.read_trials()
        baseline, gains = baseline_of(ledger, trials), source_gains(ledger, trials, found.members)
        return cls(
            **dict(model),
            **{
                key: getattr(found, key)
                for key in ("objective", "members", "weights", "unfinished", "unseen_gain")
            },
            sweep=str(ledger.folder),
            report=str(report),
            members_score=found.score,
            base=baseline.base,
            base_trial=Single.of(trials[0]) if trials[0].is_ranked else None,
            base_too_slow=trials[0].is_too_slow,
            best_trial=Single.of(chosen.best),
            changes=changes_between(ledger.definition.base, chosen.best.config),
            trials=len(trials),
            tags=tags_read_by(chosen.recipe.configs),
            pretrained=None if model.is_student else ", ".join(chosen.encoders) or None,
            tokenizer=(ledger.folder / TOKENIZER).exists(),
            fast=fast,
            sources=gains,
            advice=advice(gains),
            warnings=baseline.warnings,
            overlap=data.overlap,
            keep_overlap=data.keep_overlap,
            final_command=_final_command(model.config, data),
        )


def _final_command(config: str, data: DataRecord) -> str:
    """With a word in capitals for each file that the sweep does not know."""
    unknown = [] if data.is_located else ["--treebank", "FOLDER"]
    unknown += ["--test", "FILE"] * (data.is_located and not data.treebank)
    unknown += ["--text", "FILE"] * ("text" in data.checksums and not data.text)
    has_file = "vectors" in data.credits or data.checksums.keys() & {"vectors", "text"} == {"vectors"}
    unknown += ["--vectors", "FILE"] * (has_file and not data.vectors)
    return shlex.join(["arcsweep", "final", config, *unknown, *data.arguments, "--out", "final"])
