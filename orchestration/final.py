"""Retraining one config on several seeds and scoring the test set. Nothing else reads a test split."""

import logging
import statistics
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from orchestration.driver import Driver, OnChange
from orchestration.execution import needs_ray, run_here, run_on_ray
from orchestration.final_folder import RECORD, FinalFolder, FinalRecord, SeedResult, list_final
from orchestration.final_tracking import FinalTracker, scored_configs_in_mlflow
from orchestration.ledger import State, Trial
from orchestration.mlflow_model import write_mlflow_files
from orchestration.mlflow_store import user_name
from orchestration.ray_session import ray_session
from orchestration.resources import Resources
from orchestration.scored_configs import count_use
from orchestration.tracking import run_tags, versions
from orchestration.worker import Delivery
from parser.checksums import is_intact_file
from parser.config.files import format_config
from parser.config.schema import Config
from parser.data.corpus import Corpus
from parser.data.preparation import CURRENT
from parser.data.reading import read_trees
from parser.data.sentences import Sentence, format_sentences
from parser.data.treebank import Treebank, checksum
from parser.errors import FolderGoneError, InputError, RunError
from parser.evaluation import evaluate, tag_accuracy
from parser.model import Model, untrained_model
from parser.model_folder import WEIGHTS, load_model, read_description, save_description, save_vectors
from parser.network.size import require_room
from parser.pretrained.encoder import require_encoder
from parser.storage import locked, remove, require_unused, write_atomically
from parser.training.checkpoint import weights_in
from parser.training.history import best_epoch
from parser.training.run import CHECKPOINT

IN_THE_WAY = "Choose another --out, or add --resume to finish it."

log = logging.getLogger("arcsweep")


class Final(Driver):
    """Its user holds the folder's lock."""

    def __init__(
        self,
        folder: FinalFolder,
        corpus: Corpus,
        test: list[Sentence],
        seeds: Sequence[int],
        workspace: Path,
        device: torch.device,
        on_change: OnChange,
    ) -> None:
        super().__init__(folder.path)
        self.folder, self.config, self.test = folder, folder.record.config, test
        self.workspace, self.device, self.on_change = workspace, device, on_change
        self.tracker = FinalTracker(folder, workspace)
        self.shown: dict[int, Trial] = {}
        with torch.random.fork_rng([]):
            model = untrained_model(self.config, corpus)
        for seed in seeds:
            self._prepare(seed, model, corpus)
        self.trials = [folder.trial(seed) for seed in seeds]
        for trial in self.trials:
            if trial.state == "complete":
                remove(self.checkpoint(trial))
                self.record(trial)
            else:
                self.waiting.append(trial)

    def can_begin(self) -> bool:
        return False

    def begin(self) -> None:
        return None

    def checkpoint(self, trial: Trial) -> Path:
        return self.folder.model(trial.seed) / CHECKPOINT

    def keep_best(self, trial: Trial, delivery: Delivery, checkpoint: bytes) -> None:
        write_atomically(self.folder.model(trial.seed) / WEIGHTS, weights_in(checkpoint))

    def is_best_intact(self, trial: Trial) -> bool:
        return is_intact_file(self.folder.model(trial.seed) / WEIGHTS)

    def record(self, trial: Trial) -> None:
        self.shown[trial.seed] = trial
        self.tracker.show(trial)
        self.on_change(trial, len(self.trials))

    def end(self, trial: Trial, state: State, failure: str | None = None) -> None:
        if state == "complete":
            self.count()  # before the score exists, so that no crash hides a look at the test set
            result = SeedResult(test=self._score(trial.seed), history=trial.history, started=trial.started)
            self.folder.record.seeds[trial.seed] = result
            self.folder.save()
            remove(self.checkpoint(trial))
        trial.state, trial.failure = state, failure
        self.record(trial)
        if failure is not None:
            raise RunError(f"Seed {trial.seed} failed. {failure}")

    def count(self) -> int:
        return count_use(
            self.workspace, self.folder.record.checksums["test"], self.config, scored_configs_in_mlflow
        )

    def catch_up(self) -> None:
        for trial in self.shown.values():
            self.tracker.show(trial, in_progress=False)
        self.tracker.publisher.flush()

    def result_of(self, trial: Trial) -> dict[str, Any]:
        run_id = self.tracker.run_id(trial)
        return {
            "seed": trial.seed,
            **self.folder.record.seeds[trial.seed].test,
            "dev_las": trial.best_las,
            "best_epoch": best_epoch(trial.history).epoch,
            "model": str(self.folder.model(trial.seed)),
            "predictions": str(self.folder.predictions(trial.seed)),
            "mlflow_run_id": run_id,
            "model_uri": run_id and f"runs:/{run_id}/model",
        }

    def _prepare(self, seed: int, untrained: Model, corpus: Corpus) -> None:
        """Write what the seed's folder holds before training, and restore what a finished one has lost."""
        folder, model = self.folder, self.folder.model(seed)
        if seed in folder.record.seeds and not is_intact_file(model / WEIGHTS):
            log.warning("%s is damaged or missing, so seed %d is trained again.", model / WEIGHTS, seed)
            del folder.record.seeds[seed]
            folder.save()
        if seed not in folder.record.seeds or not _is_described(model):
            save_description(untrained, model, {"seed": seed, "checksums": corpus.checksums})
        save_vectors(untrained, model)
        write_mlflow_files(model, self.config)
        write_atomically(
            folder.of_seed(seed) / "config.yaml", format_config(self.config, folder.record.source)
        )
        if seed in folder.record.seeds and not self._has_predictions(seed):
            log.warning("%s is damaged or missing, and is written again.", folder.predictions(seed))
            self._score(seed)

    def _has_predictions(self, seed: int) -> bool:
        with suppress(InputError, FileNotFoundError):
            return bool(evaluate(self.test, read_trees(self.folder.predictions(seed), stored=True)))
        return False

    def _score(self, seed: int) -> dict[str, float]:
        """Parse the test set with the saved model. The gold enhanced graph would contradict the new heads."""
        model = load_model(self.folder.model(seed), self.device)
        predictions = [tree.without_enhanced_graph() for tree in model.parse(self.test)]
        write_atomically(self.folder.predictions(seed), format_sentences(predictions))
        scores = evaluate(self.test, predictions)
        tagged = tag_accuracy(self.test, predictions) if self.config.tags == "predicted" else None
        tagging = {} if tagged is None else {"tag_accuracy": tagged}
        return {"las": scores.las, "uas": scores.uas, "clas": scores.clas, **tagging}


def run_final(
    config: Config,
    treebank: Treebank,
    *,
    source: dict[str, Any],
    vectors: Path | None,
    out: Path,
    workspace: Path,
    seeds: Sequence[int],
    device: torch.device,
    resources: Resources,
    resume: bool,
    on_change: OnChange,
) -> dict[str, Any]:
    if resume := resume and (out / RECORD).exists():
        preparation = FinalFolder.open(out).record.preparation
    else:
        require_unused(out, IN_THE_WAY)
        preparation = CURRENT
    test = treebank.read("test")  # first, so that a fault in it costs no training
    corpus = Corpus.read(treebank, vectors, config.keep_vectors, preparation)
    corpus.require_input(config.tags)
    corpus.require_parsable(test, config.tags)
    corpus.tell_coverage()
    require_room(config, corpus.lexicon)
    if config.pretrained_use != "none":
        require_encoder(config.pretrained)
    asked = FinalRecord(
        id=uuid.uuid4().hex,
        config=config,
        checksums={**corpus.checksums, "test": checksum(test)},
        preparation=preparation,
        tags=run_tags(treebank.name, {}, versions()) | {"user": user_name()},
        source=source,
    )
    with locked(out):
        final = Final(_opened(out, asked, resume), corpus, test, seeds, workspace, device, on_change)
        list_final(workspace, out)
        try:
            if needs_ray(len(final.waiting), resources, device):
                with ray_session(resources), final.tracker.publisher:
                    run_on_ray(final, corpus, resources)
            else:
                with final.tracker.publisher:
                    run_here(final, corpus, device)
        except FolderGoneError:
            raise
        except BaseException:
            log.warning("Stopped. To go on, repeat the command with --resume.")
            raise
        finally:
            final.catch_up()
        runs, scored = [final.result_of(trial) for trial in final.trials], final.count()
    spreads = {score: _spread([run[score] for run in runs]) for score in ("las", "uas", "clas")}
    return {**spreads, "tags": config.tags, "configs_scored": scored, "runs": runs}


def _opened(out: Path, asked: FinalRecord, resume: bool) -> FinalFolder:
    if resume:
        folder = FinalFolder.open(out)
        if (folder.record.config, folder.record.checksums) != (asked.config, asked.checksums):
            raise InputError(f"{out} was begun with another config or other data. Choose another --out.")
        if folder.record.tags:
            return folder
        folder.record.tags, folder.record.source = asked.tags, asked.source  # which format 1 lacks
    else:
        require_unused(out, IN_THE_WAY)
        folder = FinalFolder(out, asked)
    folder.save()
    return folder


def _is_described(model: Path) -> bool:
    with suppress(InputError):
        return bool(read_description(model))
    return False


def _spread(scores: list[float]) -> dict[str, float]:
    return {"mean": statistics.fmean(scores), "std": statistics.stdev(scores) if len(scores) > 1 else 0.0}
