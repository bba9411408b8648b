"""Retraining one config on several seeds and scoring the test set. Nothing else reads a test split."""

import logging
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from orchestration.drivers.driver import Driver, OnChange
from orchestration.execution.choice import executor_for_few
from orchestration.execution.resources import Resources
from orchestration.results.final_scores import FinalScores, final_scores
from orchestration.store.final_ledger import FINAL_RECORD, FinalLedger, FinalRecord, SeedResult, list_final
from orchestration.store.records import Run, State
from orchestration.store.scored_configs import count_use
from orchestration.tracking.experiment import user_name
from orchestration.tracking.final_view import FinalTracker, scored_configs_in_mlflow
from orchestration.tracking.model_files import mlflow_files
from parser.checksums import is_intact_file
from parser.config.files import format_config
from parser.config.schema import Config
from parser.data.conllu.reading import read_trees
from parser.data.conllu.sentences import Sentence, format_sentences
from parser.data.corpus import Corpus
from parser.data.preparation import CURRENT
from parser.data.treebank import Treebank, checksum
from parser.errors import InputError, RunError
from parser.evaluation.scores import evaluate
from parser.model.folder import load_model, read_description, save_description, save_vectors
from parser.model.model import Model, untrained_model
from parser.storage import require_unused, write_atomically

IN_THE_WAY = "Choose another --out, or add --resume to finish it."

log = logging.getLogger("arcsweep")


class Final(Driver):
    ledger: FinalLedger

    def __init__(
        self,
        ledger: FinalLedger,
        seeds: range,
        test: list[Sentence],
        workspace: Path,
        device: torch.device,
        on_change: OnChange,
    ) -> None:
        self.test, self.workspace, self.device = test, workspace, device
        runs = [ledger.read_run(seed) for seed in seeds]
        for run in runs:
            if run.state == "complete" and not is_intact_file(ledger.weights(run)):
                log.warning(
                    "%s is damaged or missing, so %s is trained again.", ledger.weights(run), run.name
                )
                ledger.record.seeds.pop(run.seed, None)
                ledger.save()
            if run.seed not in ledger.record.seeds:
                run.state, run.failure = "running", None
        super().__init__(ledger, FinalTracker(ledger, workspace), runs, on_change)
        self.waiting = [run for run in runs if run.state == "running"]

    @property
    def total(self) -> int:
        return len(self.runs)

    def is_best_intact(self, run: Run) -> bool:
        return is_intact_file(self.ledger.weights(run))

    def end(self, run: Run, state: State, failure: str | None = None) -> None:
        if failure is not None:  # it keeps its checkpoint, since the next launch tries again
            run.state, run.failure = state, failure
            self.record(run)
            raise RunError(f"Seed {run.seed} failed. {failure}")
        self.count()  # before the score exists, so that no crash hides a look at the test set
        self.ledger.record.seeds[run.seed] = SeedResult(test=self._score(run.seed), history=run.history)
        self.ledger.save()
        super().end(run, state)

    def count(self) -> int:
        record = self.ledger.record
        return count_use(self.workspace, record.checksums["test"], record.config, scored_configs_in_mlflow)

    def prepare(self, run: Run, untrained: Model, corpus: Corpus) -> None:
        """Write what the seed's folder holds before training, and restore what a finished one has lost."""
        ledger, record, model = self.ledger, self.ledger.record, self.ledger.model(run.seed)
        if run.state == "running" or not _is_described(model):
            save_description(untrained, model, {"seed": run.seed, "checksums": corpus.checksums})
        save_vectors(untrained, model)
        for name, text in mlflow_files(record.config).items():
            write_atomically(model / name, text)
        write_atomically(
            ledger.of_seed(run.seed) / "config.yaml", format_config(record.config, record.source)
        )
        if run.state == "complete" and not self._has_predictions(run.seed):
            log.warning("%s is damaged or missing, and is written again.", ledger.test_predictions(run.seed))
            self._score(run.seed)

    def _has_predictions(self, seed: int) -> bool:
        with suppress(InputError, FileNotFoundError):
            return bool(evaluate(self.test, read_trees(self.ledger.test_predictions(seed), stored=True)))
        return False

    def _score(self, seed: int) -> dict[str, float]:
        """Parse the test set with the saved model. The gold enhanced graph would contradict the new heads."""
        model = load_model(self.ledger.model(seed), self.device)
        predictions = [tree.without_enhanced_graph() for tree in model.parse(self.test)]
        write_atomically(self.ledger.test_predictions(seed), format_sentences(predictions))
        return {**model.scores(self.test, predictions), "clas": evaluate(self.test, predictions).clas}


def run_final(
    config: Config,
    treebank: Treebank,
    *,
    source: dict[str, Any],
    vectors: Path | None,
    out: Path,
    workspace: Path,
    seeds: range,
    device: torch.device,
    resources: Resources,
    resume: bool,
    on_change: OnChange,
) -> FinalScores:
    if resume := resume and (out / FINAL_RECORD).exists():
        preparation = FinalLedger.open(out).record.preparation
    else:
        require_unused(out, IN_THE_WAY)
        preparation = CURRENT
    test = treebank.read("test")  # first, so that a fault in it costs no training
    corpus = Corpus.read(treebank, vectors, config.keep_vectors, preparation)
    with torch.random.fork_rng([]):
        untrained = untrained_model(config, corpus)
    corpus.require_parsable(test, config.tags)
    asked = FinalRecord(
        id=uuid.uuid4().hex,
        config=config,
        checksums={**corpus.checksums, "test": checksum(test)},
        preparation=preparation,
        tags={"treebank": treebank.name, "user": user_name()},
        source=source,
    )
    with (ledger := FinalLedger(out, asked)).driving():
        _begin_or_take_up(ledger, resume)
        list_final(workspace, out)
        final = Final(ledger, seeds, test, workspace, device, on_change)
        for run in final.runs:
            final.prepare(run, untrained, corpus)
        del untrained
        executor = executor_for_few(len(final.waiting), resources, device)
        final.work(executor, corpus, "To go on, repeat the command with --resume.")
        return final_scores(ledger, seeds, final.count())


def _begin_or_take_up(ledger: FinalLedger, resume: bool) -> None:
    """The ledger comes with the record that was asked for."""
    if resume:
        asked, stored = ledger.record, FinalLedger.open(ledger.folder).record
        if (stored.config, stored.checksums) != (asked.config, asked.checksums):
            raise InputError(
                f"{ledger.folder} was begun with another config or other data. Choose another --out."
            )
        lacking = {} if stored.tags else {"tags": asked.tags, "source": asked.source}  # in format 1
        ledger.record = stored.model_copy(update=lacking)
    else:
        require_unused(ledger.folder, IN_THE_WAY)
    ledger.save()


def _is_described(model: Path) -> bool:
    with suppress(InputError):
        return bool(read_description(model))
    return False
