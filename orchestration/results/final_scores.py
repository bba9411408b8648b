"""What a `final` run has found."""

import statistics
from collections.abc import Iterable

from pydantic import BaseModel, Field

from orchestration.store.about import About
from orchestration.store.final_ledger import FinalLedger
from parser.config.schema import tags_read_by
from parser.evaluation.alignment import SCORES_OF, scores_reading


class MeanAndDeviation(BaseModel):
    mean: float
    std: float  # of the sample, and 0 for one seed


class SeedScores(BaseModel):
    seed: int
    las: float
    uas: float
    clas: float
    full_las: float | None = None
    tag_accuracy: float | None = Field(None, exclude_if=lambda value: value is None)
    from_text: dict[str, float] | None = Field(None, exclude_if=lambda value: value is None)
    dev_las: float
    best_epoch: int | None  # None for an ensemble
    weights: list[float] | None = Field(None, exclude_if=lambda value: value is None)  # of an ensemble
    model: str
    predictions: str
    mlflow_run_id: str | None
    model_uri: str | None


class FinalScores(BaseModel):
    las: MeanAndDeviation
    uas: MeanAndDeviation
    clas: MeanAndDeviation
    from_text: dict[str, MeanAndDeviation] | None = Field(None, exclude_if=lambda value: value is None)
    unlearned: list[str]  # those of its scores whose column the model does not fill
    tags: str
    overlap: int
    keep_overlap: bool
    configs_scored: int | None  # None in a status, if the workspace is not found
    runs: list[SeedScores]


def final_scores(ledger: FinalLedger, seeds: Iterable[int], configs_scored: int | None) -> FinalScores:
    runs = [_seed_scores(ledger, seed) for seed in seeds]
    las, uas, clas = (_pooled([getattr(run, name) for run in runs]) for name in ("las", "uas", "clas"))
    from_text = [run.from_text for run in runs if run.from_text]
    return FinalScores(
        las=las,
        uas=uas,
        clas=clas,
        from_text={name: _pooled([own[name] for own in from_text]) for name in from_text[0]}
        if len(from_text) == len(runs)
        else None,
        unlearned=_unlearned(About.stored(ledger.model(runs[0].seed))) if from_text else [],
        tags=tags_read_by(ledger.record.configs),
        overlap=ledger.record.data.overlap,
        keep_overlap=ledger.record.data.keep_overlap,
        configs_scored=configs_scored,
        runs=runs,
    )


def _seed_scores(ledger: FinalLedger, seed: int) -> SeedScores:
    trial = ledger.read_trial(seed)
    best = trial.objective.best_epoch(trial.history)
    return SeedScores(
        seed=seed,
        **ledger.record.seeds[seed].test,
        from_text=ledger.record.seeds[seed].from_text,
        dev_las=best.las,
        best_epoch=None if ledger.record.configs[1:] else best.epoch,
        weights=ledger.record.seeds[seed].weights,
        model=str(ledger.model(seed)),
        predictions=str(ledger.test_predictions(seed)),
        mlflow_run_id=trial.mlflow_run_id,
        model_uri=trial.mlflow_run_id and f"runs:/{trial.mlflow_run_id}/model",
    )


def _unlearned(about: About | None) -> list[str]:
    """Where the treebank lacks the column too, they count every word as right."""
    if about is None or about.card is None:  # only a model with a card lists its columns
        return []
    return scores_reading(column for column in SCORES_OF if column not in about.columns)


def _pooled(scores: list[float]) -> MeanAndDeviation:
    return MeanAndDeviation(
        mean=statistics.fmean(scores), std=statistics.stdev(scores) if scores[1:] else 0.0
    )
