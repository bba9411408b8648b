"""Retraining one config on several seeds and scoring the test set. Nothing else reads a test split."""

import logging
import platform
import statistics
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from orchestration.driver import Driver, OnChange
from orchestration.execution import needs_ray, run_here, run_on_ray
from orchestration.ledger import State, Trial
from orchestration.mlflow_store import FINAL, Experiment, Run
from orchestration.publisher import Publisher
from orchestration.ray_session import ray_session
from orchestration.resources import Resources
from orchestration.scored_configs import count_use
from orchestration.tracking import run_params, run_tags, versions
from orchestration.worker import Delivery
from parser.config.schema import Config
from parser.data.corpus import Corpus, require_tags
from parser.data.sentences import Sentence, format_sentences
from parser.data.treebank import Treebank, checksum
from parser.errors import InputError, RunError
from parser.evaluation import evaluate, tag_accuracy
from parser.model import untrained_model
from parser.model_folder import WEIGHTS, load_model, save_description
from parser.pretrained.encoder import require_encoder
from parser.storage import locked, read_versioned, require_unused, write_atomically, write_json
from parser.training.checkpoint import weights_in
from parser.training.history import Epoch, best_epoch
from parser.training.run import CHECKPOINT

FORMAT = 1
RECORD = "final.json"
IN_THE_WAY = "Choose another --out, or add --resume to finish it."
# What makes a model folder an MLflow model. Stored models name this loader, so it stays.
MLMODEL = f"""flavors:
  python_function:
    loader_module: arcsweep._pyfunc
    python_version: {platform.python_version()}
"""

log = logging.getLogger("arcsweep")


class Final(Driver):
    """Each seed is a trial, whose number is the seed. Its user holds the folder's lock."""

    def __init__(
        self,
        out: Path,
        stored: dict[str, Any],
        corpus: Corpus,
        test: list[Sentence],
        tags: dict[str, str],
        seeds: Sequence[int],
        workspace: Path,
        device: torch.device,
        on_change: OnChange,
    ) -> None:
        super().__init__(out)
        self.out, self.stored, self.test, self.tags = out, stored, test, tags
        self.workspace, self.device, self.on_change = workspace, device, on_change
        self.config = Config.model_validate(stored["config"])
        name = (
            f"{FINAL} (gold tags)" if self.config.tags == "gold" else FINAL
        )  # MLflow would rank them together
        self.publisher = Publisher(Experiment(workspace, name, name))
        self.trials = [
            Trial(number=seed, role="final", params={}, config=self.config, seed=seed, versions=versions())
            for seed in seeds
        ]
        self.shown: dict[int, Trial] = {}
        with torch.random.fork_rng([]):
            model = untrained_model(self.config, corpus)
        for trial in self.trials:
            if result := stored["seeds"].get(str(trial.seed)):
                trial.state, trial.history = "complete", [Epoch.model_validate(e) for e in result["history"]]
                self.checkpoint(trial).unlink(missing_ok=True)
            else:
                save_description(
                    model, self.model(trial), {"seed": trial.seed, "checksums": corpus.checksums}
                )
                self.waiting.append(trial)
            write_atomically(self.model(trial) / "MLmodel", MLMODEL)
            if trial.state == "complete":
                self.record(trial)

    def can_begin(self) -> bool:
        return False

    def begin(self) -> None:
        return None

    def model(self, trial: Trial) -> Path:
        return self.out / f"seed-{trial.seed}" / "model"

    def checkpoint(self, trial: Trial) -> Path:
        return self.model(trial) / CHECKPOINT

    def keep_best(self, trial: Trial, delivery: Delivery, checkpoint: bytes) -> None:
        write_atomically(self.model(trial) / WEIGHTS, weights_in(checkpoint))

    def record(self, trial: Trial) -> None:
        self.shown[trial.seed] = trial
        self._show(trial, trial.state)
        self.on_change(trial, len(self.trials))

    def end(self, trial: Trial, state: State, failure: str | None = None) -> None:
        if state == "complete":
            self.count()  # before the score exists, so that no crash hides a look at the test set
            self.stored["seeds"][str(trial.seed)] = self._score(trial)
            write_json(self.out / RECORD, self.stored)
            self.checkpoint(trial).unlink(missing_ok=True)
        trial.state, trial.failure = state, failure
        self.record(trial)
        if failure is not None:
            raise RunError(f"Seed {trial.seed} failed. {failure}")

    def count(self) -> int:
        finals = Experiment(self.workspace, FINAL, FINAL)
        return count_use(self.workspace, self.stored["checksums"]["test"], self.config, finals)

    def catch_up(self) -> None:
        for trial in self.shown.values():
            self._show(trial, "interrupted" if trial.state == "running" else trial.state)
        self.publisher.flush()

    def result_of(self, trial: Trial) -> dict[str, Any]:
        run_id = self.publisher.run_ids.get(self._key(trial))
        return {
            "seed": trial.seed,
            **self.stored["seeds"][str(trial.seed)]["test"],
            "dev_las": trial.best_las,
            "best_epoch": best_epoch(trial.history).epoch,
            "model": str(self.model(trial)),
            "predictions": str(self.model(trial).with_name("test.conllu")),
            "mlflow_run_id": run_id,
            "model_uri": run_id and f"runs:/{run_id}/model",
        }

    def _score(self, trial: Trial) -> dict[str, Any]:
        """Parse the test set with the saved model, as `arcsweep parse` would."""
        predictions = list(load_model(self.model(trial), self.device).parse(self.test))
        write_atomically(self.model(trial).with_name("test.conllu"), format_sentences(predictions))
        scores = evaluate(self.test, predictions)
        tagged = tag_accuracy(self.test, predictions) if self.config.tags == "predicted" else None
        tagging = {} if tagged is None else {"tag_accuracy": tagged}
        return {
            "test": {"las": scores.las, "uas": scores.uas, "clas": scores.clas, **tagging},
            "history": [epoch.model_dump() for epoch in trial.history],
        }

    def _key(self, trial: Trial) -> str:
        return f"{self.stored['id']}/{trial.seed}"

    def _show(self, trial: Trial, state: str) -> None:
        scores = self.stored["seeds"].get(str(trial.seed), {}).get("test", {})
        run = Run(
            key=self._key(trial),
            name=f"{self.out.resolve().name} seed {trial.seed}",
            state=state,
            params=run_params(self.config, trial.seed),
            tags=self.tags,
            history=trial.history,
            results={f"test_{score}": value for score, value in scores.items()},
            artifacts=self.model(trial).parent.resolve() if scores else None,
        )
        self.publisher.show(run)


def run_final(
    config: Config,
    treebank: Treebank,
    *,
    vectors: Path | None,
    out: Path,
    workspace: Path,
    seeds: Sequence[int],
    device: torch.device,
    resources: Resources,
    resume: bool,
    on_change: OnChange,
) -> dict[str, Any]:
    resume = resume and (out / RECORD).exists()
    if not resume:
        require_unused(out, IN_THE_WAY)
    test = treebank.read("test")  # first, so that a fault in it costs no training
    corpus = Corpus.read(treebank, vectors, config.keep_vectors)
    corpus.require_tags(config.tags)
    require_tags(config.tags, None, test)
    if config.pretrained_use != "none":
        require_encoder(config.pretrained)
    checksums = {**corpus.checksums, "test": checksum(test)}
    tags = run_tags(treebank.name, checksums, versions())
    with locked(out):
        stored = _open_record(out, config, checksums, resume)
        final = Final(out, stored, corpus, test, tags, seeds, workspace, device, on_change)
        try:
            if needs_ray(len(final.waiting), resources, device):
                with ray_session(resources), final.publisher:
                    run_on_ray(final, corpus, resources)
            else:
                with final.publisher:
                    run_here(final, corpus, device)
        except BaseException:
            log.warning("Stopped. To go on, repeat the command with --resume.")
            raise
        finally:
            final.catch_up()
        runs, scored = [final.result_of(trial) for trial in final.trials], final.count()
    spreads = {score: _spread([run[score] for run in runs]) for score in ("las", "uas", "clas")}
    return {**spreads, "tags": config.tags, "configs_scored": scored, "runs": runs}


def _open_record(out: Path, config: Config, checksums: dict[str, str], resume: bool) -> dict[str, Any]:
    if not resume:
        require_unused(out, IN_THE_WAY)
        asked = {"config": config.model_dump(mode="json"), "checksums": checksums}
        write_json(out / RECORD, {"format": FORMAT, "id": uuid.uuid4().hex, **asked, "seeds": {}})
    record = read_versioned(out / RECORD, FORMAT)
    if Config.model_validate(record["config"]) != config or record["checksums"] != checksums:
        raise InputError(f"{out} was begun with another config or other data. Choose another --out.")
    return record


def _spread(scores: list[float]) -> dict[str, float]:
    return {"mean": statistics.fmean(scores), "std": statistics.stdev(scores) if len(scores) > 1 else 0.0}
