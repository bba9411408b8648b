"""Retraining one config on several seeds and scoring the test set. Nothing else reads a test split."""

import dataclasses
import logging
import statistics
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from orchestration.mlflow_store import FINAL, Experiment, Run
from orchestration.tracking import run_params, run_tags, versions
from parser.config.schema import Config
from parser.data.corpus import Corpus
from parser.data.sentences import Sentence, format_sentences
from parser.data.treebank import Treebank, checksum
from parser.errors import InputError
from parser.evaluation import evaluate
from parser.model_folder import load_model
from parser.storage import locked, read_versioned, require_unused, write_atomically, write_json
from parser.training.history import Epoch, best_epoch
from parser.training.run import CHECKPOINT, Watcher, train_into

FORMAT = 1
RECORD = "final.json"
IN_THE_WAY = "Choose another --out, or add --resume to finish it."

log = logging.getLogger("arcsweep")


class LiveRun(Watcher):
    """Shows one seed in MLflow as it trains."""

    def __init__(self, experiment: Experiment, run: Run) -> None:
        self.experiment, self.run = experiment, run

    def ended_epoch(self, history: Sequence[Epoch]) -> None:
        self.show(history=history)

    def show(self, **changes: Any) -> str | None:
        self.run = dataclasses.replace(self.run, **changes)
        return self.experiment.show(self.run)


def run_final(
    config: Config,
    treebank: Treebank,
    *,
    vectors: Path | None,
    out: Path,
    workspace: Path,
    seeds: Sequence[int],
    device: torch.device,
    resume: bool,
    watcher: Watcher,
) -> dict[str, Any]:
    resume = resume and (out / RECORD).exists()
    if not resume:
        require_unused(out, IN_THE_WAY)
    test = treebank.read("test")  # first, so that a fault in it costs no training
    corpus = Corpus.read(treebank, vectors, config.keep_vectors)
    checksums = {**corpus.checksums, "test": checksum(test)}
    experiment = Experiment(workspace, FINAL, FINAL)
    runs = []
    with locked(out):
        record = _open_record(out, config, checksums, resume)
        for seed in seeds:
            folder = out / f"seed-{seed}"
            tags = run_tags(treebank.name, checksums, versions())
            name = f"{out.resolve().name} seed {seed}"
            run = Run(f"{record['id']}/{seed}", name, "running", run_params(config, seed), tags, history=[])
            live = LiveRun(experiment, run)
            if str(seed) not in record["seeds"]:
                log.info("Training seed %d.", seed)
                try:
                    history = train_into(
                        folder / "model", config, corpus, seed, device, True, [watcher, live]
                    )
                    record["seeds"][str(seed)] = _score(folder, test, device, history)
                except BaseException as error:
                    live.show(state="failed" if isinstance(error, Exception) else "interrupted")
                    raise
                write_json(out / RECORD, record)
            (folder / "model" / CHECKPOINT).unlink(missing_ok=True)
            runs.append({"seed": seed, **_publish(record["seeds"][str(seed)], folder, live)})
    spreads = {score: _spread([run[score] for run in runs]) for score in ("las", "uas", "clas")}
    return {**spreads, "runs": runs}


def _open_record(out: Path, config: Config, checksums: dict[str, str], resume: bool) -> dict[str, Any]:
    if not resume:
        require_unused(out, IN_THE_WAY)
        asked = {"config": config.model_dump(mode="json"), "checksums": checksums}
        write_json(out / RECORD, {"format": FORMAT, "id": uuid.uuid4().hex, **asked, "seeds": {}})
    record = read_versioned(out / RECORD, FORMAT)
    if Config.model_validate(record["config"]) != config or record["checksums"] != checksums:
        raise InputError(f"{out} was begun with another config or other data. Choose another --out.")
    return record


def _score(folder: Path, test: list[Sentence], device: torch.device, history: list[Epoch]) -> dict[str, Any]:
    """Parse the test set with the saved model, as `arcsweep parse` would."""
    predictions = list(load_model(folder / "model", device).parse(test))
    write_atomically(folder / "test.conllu", format_sentences(predictions))
    scores = evaluate(test, predictions)
    return {
        "test": {"las": scores.las, "uas": scores.uas, "clas": scores.clas},
        "history": [epoch.model_dump() for epoch in history],
    }


def _publish(result: dict[str, Any], folder: Path, live: LiveRun) -> dict[str, Any]:
    history = [Epoch.model_validate(epoch) for epoch in result["history"]]
    results = {f"test_{score}": value for score, value in result["test"].items()}
    live.experiment.retry_now()
    run_id = live.show(state="complete", history=history, results=results, artifacts=folder)
    return {
        **result["test"],
        "dev_las": best_epoch(history).las,
        "best_epoch": best_epoch(history).epoch,
        "model": str(folder / "model"),
        "predictions": str(folder / "test.conllu"),
        "mlflow_run_id": run_id,
    }


def _spread(scores: list[float]) -> dict[str, float]:
    return {"mean": statistics.fmean(scores), "std": statistics.stdev(scores) if len(scores) > 1 else 0.0}
