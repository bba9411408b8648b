"""Retraining one config on several seeds and scoring the test set. Nothing else reads a test split."""

import io
import logging
import os
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from orchestration.drivers.driver import Driver, OnChange
from orchestration.execution.choice import executor_for_few
from orchestration.execution.resources import Resources
from orchestration.results.final_scores import FinalScores, final_scores
from orchestration.results.model_card import describe_model
from orchestration.store.about import About
from orchestration.store.final_ledger import (
    FINAL_RECORD,
    FinalLedger,
    FinalRecord,
    SeedCounts,
    SeedResult,
    list_final,
)
from orchestration.store.records import MEMBER_SEEDS, Run, State
from orchestration.store.scored_configs import count_use
from orchestration.tracking.experiment import user_name
from orchestration.tracking.final_view import FinalTracker, scored_configs_in_mlflow
from orchestration.tracking.model_files import mlflow_files
from parser.checksums import is_intact_file
from parser.config.files import format_config, format_members
from parser.config.schema import Config
from parser.data.conllu.reading import read_trees
from parser.data.conllu.sentences import Sentence, format_sentences
from parser.data.conllu.tokens import raw_text
from parser.data.corpus import Corpus
from parser.data.preparation import CURRENT
from parser.data.treebank import Treebank, checksum
from parser.errors import InputError, RunError
from parser.evaluation.alignment import aligned_scores
from parser.evaluation.history import Epoch, as_one_epoch
from parser.evaluation.objective import LAS
from parser.evaluation.scores import evaluate
from parser.model.description import read_any, read_description
from parser.model.dev_votes import DEV_VOTES, save_dev_votes, votes_on
from parser.model.ensemble_folder import join, load_predictor
from parser.model.folder import load_model, save_description, save_vectors
from parser.model.model import Model, untrained_model
from parser.model.predictor import Request
from parser.storage import require_unused, write_atomically
from parser.text.tokenizer import Tokenizer
from parser.text.training import TOKENIZER, copy_tokenizer, train_tokenizer

IN_THE_WAY = "Choose another --out, or add --resume to finish it."

log = logging.getLogger("arcsweep")


class Final(Driver):
    """It trains a run for each seed, or else one for each of the seed's members."""

    ledger: FinalLedger

    def __init__(
        self,
        ledger: FinalLedger,
        seeds: range,
        corpus: Corpus,
        test: list[Sentence],
        workspace: Path,
        device: torch.device,
        about: About,
        on_change: OnChange,
    ) -> None:
        self.about = about
        self.corpus, self.test, self.workspace, self.device = corpus, test, workspace, device
        self.by_seed = {seed: ledger.read_members(seed) or [ledger.read_run(seed)] for seed in seeds}
        for seed, runs in self.by_seed.items():
            for run in runs:
                _take_up(ledger, seed, run)
        runs = [run for own in self.by_seed.values() for run in own]
        super().__init__(ledger, FinalTracker(ledger, workspace), runs, on_change)
        self.waiting = [run for run in runs if run.state == "running"]

    def end(self, run: Run, state: State, failure: str | None = None) -> None:
        if failure is not None:  # it keeps its checkpoint, since the next launch tries again
            run.state, run.failure = state, failure
            self.record(run)
            raise RunError(f"{run.name.capitalize()} failed. {failure}")
        if run.member is None:
            self._conclude(run.seed)
            return super().end(run, state)
        super().end(run, state)
        if self._is_trained(seed := run.seed // MEMBER_SEEDS):
            self._conclude(seed)

    def count(self) -> int:
        record = self.ledger.record
        return count_use(self.workspace, record.checksums["test"], record.configs, scored_configs_in_mlflow)

    def prepare(self, seed: int, untrained: list[Model]) -> None:
        """Write what the seed's folder holds before training, and restore what a finished one has lost."""
        ledger, record, model = self.ledger, self.ledger.record, self.ledger.model(seed)
        for run, own in zip(self.by_seed[seed], untrained, strict=True):
            if run.state == "running" or not _is_described(ledger.model_of(run)):
                save_description(own, ledger.model_of(run), self._training(run.seed))
            save_vectors(own, ledger.model_of(run))
        for name, text in mlflow_files(record.configs).items():
            write_atomically(model / name, text)
        copy_tokenizer([ledger.folder], model)
        config = (
            format_members(record.members, record.source)
            if record.members
            else format_config(record.config, record.source)
        )
        write_atomically(ledger.of_seed(seed) / "config.yaml", config)
        if not self._is_trained(seed):
            return
        if seed not in record.seeds:
            return self._conclude(seed)
        if not (is_intact_file(model / DEV_VOTES) and _is_described(model)):
            self._finish_model(seed)
        if not self._has_predictions(seed):
            log.warning("%s is damaged or missing, and is written again.", ledger.test_predictions(seed))
            self._score(seed)
        elif not ledger.read_counts(seed):
            predictions = read_trees(ledger.test_predictions(seed), stored=True)
            ledger.write_counts(seed, SeedCounts.of(self.test, predictions))
        if record.seeds[seed].from_text is None and (scores := self._score_from_text(seed)):
            record.seeds[seed].from_text = scores
            ledger.save()

    def _is_trained(self, seed: int) -> bool:
        return all(run.state == "complete" for run in self.by_seed[seed])

    def _training(self, seed: int) -> dict[str, Any]:
        return {"seed": seed, "checksums": self.corpus.checksums}

    def _conclude(self, seed: int) -> None:
        history = self._finish_model(seed)
        self.count()  # before the score exists, so that no crash hides a look at the test set
        test, best = self._score(seed), LAS.best_epoch(history)
        scores = {
            "dev": {"uas": best.uas, "las": best.las},
            "test": {m: test[m] for m in ("uas", "las", "clas")},
        }
        describe_model(self.ledger.model(seed), self.ledger.record.configs, self.about.anew(), scores)
        self.ledger.record.seeds[seed] = SeedResult(
            test=test, history=history, from_text=self._score_from_text(seed)
        )
        self.ledger.save()

    def _finish_model(self, seed: int) -> list[Epoch]:
        """Fit on dev what needs the trained weights, and return the model's history."""
        runs, model = self.by_seed[seed], self.ledger.model(seed)
        votes = [
            votes_on(load_model(self.ledger.model_of(run), self.device), self.corpus.dev) for run in runs
        ]
        if not self.ledger.record.members:
            save_dev_votes(votes[0], model)
            return runs[0].history
        joined = join(model, len(runs), votes, self._training(seed))
        assert joined.las is not None and joined.uas is not None
        return [as_one_epoch([run.history for run in runs], joined.las, joined.uas)]

    def _has_predictions(self, seed: int) -> bool:
        with suppress(InputError, FileNotFoundError):
            return bool(evaluate(self.test, read_trees(self.ledger.test_predictions(seed), stored=True)))
        return False

    def _score(self, seed: int) -> dict[str, float]:
        """Parse the test set with the saved model. The gold enhanced graph would contradict the new heads."""
        model = load_predictor(self.ledger.model(seed), self.device)
        predictions = [tree.without_enhanced_graph() for tree in model.parse(self.test)]
        write_atomically(self.ledger.test_predictions(seed), format_sentences(predictions))
        self.ledger.write_counts(seed, SeedCounts.of(self.test, predictions))
        return model.scores(self.test, predictions)

    def _score_from_text(self, seed: int) -> dict[str, float] | None:
        """With every column that the model can fill. None without a tokeniser."""
        if not ((folder := self.ledger.model(seed)) / TOKENIZER).exists():
            return None
        model = load_predictor(folder, self.device)
        sentences = Tokenizer(folder).sentences(io.StringIO(raw_text(self.test)), "the test set's text")
        predictions = list(model.parse(sentences, Request(fill=model.fillable)))
        write_atomically(self.ledger.of_seed(seed) / "test-from-text.conllu", format_sentences(predictions))
        return aligned_scores(self.test, predictions)


def _take_up(ledger: FinalLedger, seed: int, run: Run) -> None:
    """A run is trained on unless it is complete with whole weights. A single model also needs its score."""
    is_done = run.state == "complete" and (run.member is not None or seed in ledger.record.seeds)
    if is_done and not is_intact_file(ledger.weights(run)):
        log.warning("%s is damaged or missing, so %s is trained again.", ledger.weights(run), run.name)
    elif is_done:
        return
    run.state, run.failure = "running", None
    if ledger.record.seeds.pop(seed, None):
        ledger.save()


def run_final(
    configs: list[Config],
    treebank: Treebank,
    *,
    name: str,
    source: dict[str, Any],
    vectors: Path | None,
    out: Path,
    workspace: Path,
    seeds: range,
    device: torch.device,
    resources: Resources,
    resume: bool,
    tokenizer: bool,
    on_change: OnChange,
) -> FinalScores:
    """Of one config, or of the members of an ensemble."""
    if configs[1:] and seeds[-1] >= MEMBER_SEEDS:
        raise InputError(f"--seeds is {seeds[-1]}, but must be under {MEMBER_SEEDS} for an ensemble.")
    if resume := resume and (out / FINAL_RECORD).exists():
        preparation = FinalLedger.open(out).record.preparation
    else:
        require_unused(out, IN_THE_WAY)
        preparation = CURRENT
    test = treebank.read("test")  # first, so that a fault in it costs no training
    corpus = Corpus.read(treebank, vectors, max(config.keep_vectors for config in configs), preparation)
    with torch.random.fork_rng([]):
        untrained = [untrained_model(config, corpus) for config in configs]
    for config in configs:
        corpus.require_parsable(test, config.tags)
        if tokenizer and config.tags == "gold":
            raise InputError(
                "--tokenizer scores from raw text, which lacks the UPOS that `tags: gold` reads."
            )
    asked = FinalRecord(
        id=uuid.uuid4().hex,
        config=configs[0],
        members=configs if configs[1:] else [],
        checksums={**corpus.checksums, "test": checksum(test)},
        preparation=preparation,
        tags={"treebank": treebank.name, "user": user_name()},
        source=source,
        name=name,
        workspace=os.path.relpath(workspace.resolve(), out.resolve()),
    )
    about = About.now([treebank])
    with (ledger := FinalLedger(out, asked)).driving():
        _begin_or_take_up(ledger, resume)
        if not resume:
            about.write(out)
        list_final(workspace, out)
        if tokenizer:
            train_tokenizer(out, *treebank.read_train_and_dev(preparation))
        final = Final(ledger, seeds, corpus, test, workspace, device, about, on_change)
        for seed in seeds:
            final.prepare(seed, untrained)
        del untrained
        executor = executor_for_few(final.waiting, resources, device)
        final.work(executor, [corpus], "To go on, repeat the command with --resume.")
        return final_scores(ledger, seeds, final.count())


def _begin_or_take_up(ledger: FinalLedger, resume: bool) -> None:
    """The ledger comes with the record that was asked for."""
    if resume:
        asked, stored = ledger.record, FinalLedger.open(ledger.folder).record
        if (stored.configs, stored.checksums) != (asked.configs, asked.checksums):
            raise InputError(
                f"{ledger.folder} was begun with another config or other data. Choose another --out."
            )
        lacking = {} if stored.tags else {"tags": asked.tags, "source": asked.source}  # in format 1
        ledger.record = stored.model_copy(
            update={
                **lacking,
                "name": stored.name or asked.name,
                "workspace": stored.workspace or asked.workspace,
            }
        )
    else:
        require_unused(ledger.folder, IN_THE_WAY)
    ledger.save()


def _is_described(model: Path) -> bool:
    with suppress(InputError):
        return "weights" in read_any(model) or bool(read_description(model))
    return False
