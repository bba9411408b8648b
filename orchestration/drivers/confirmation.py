"""Training a sweep's best configs and its base again, on seeds that the search never saw."""

import logging
import shlex
from typing import Literal

import numpy as np

from orchestration.drivers.driver import OnChange
from orchestration.drivers.sweep_driver import SweepDriver
from orchestration.execution.executor import Executor
from orchestration.results.findings import baseline_of
from orchestration.results.trial_models import trial_model
from orchestration.store.records import Run, State, pooled_las, pooled_score, ranked, write_record
from orchestration.store.sweep_data import load_corpus, load_gold
from orchestration.store.sweep_ledger import CONFIRMATION, SweepLedger
from parser.config.files import changed
from parser.data.conllu.reading import read_trees
from parser.data.conllu.sentences import format_sentences
from parser.data.corpus import Corpus
from parser.devices import cpu_threads
from parser.errors import InputError, RunError
from parser.storage import remove, write_atomically
from reports.records import Confirmation
from reports.statistics.confirmation import BASE, conclude, with_verdict
from reports.statistics.verdicts import dropped_early

SEED_GAP = 1000  # keeps clear of the seeds of `final` too

log = logging.getLogger("arcsweep")


class Confirming(SweepDriver):
    """Every config gets a seed before any gets the next. An earlier call's runs are used again."""

    def __init__(
        self, ledger: SweepLedger, corpus: Corpus, top: int, seeds: int, on_change: OnChange
    ) -> None:
        super().__init__(ledger, "confirmation", on_change)
        searched, definition = ledger.read_runs(), ledger.definition
        if not (groups := ranked(searched)):
            raise InputError(f"{ledger.folder} has no complete trial to confirm. Resume it first.")
        rivals = [group[0] for group in groups if group[0].identity != searched[BASE].identity]
        self.candidates = {trial.number: trial for trial in [searched[BASE], *rivals[:top]]}
        for trial in self.candidates.values():
            changed(trial.config, {}, str(ledger.folder))  # refuses what no plugin has registered
        by_config = {group[0].identity: group for group in groups}
        self.searched = {number: by_config.get(trial.identity) for number, trial in self.candidates.items()}
        first = definition.seed + definition.space.seeds + SEED_GAP
        self.corpus, self.seeds = corpus, range(first, first + seeds)
        self.split: Literal["dev", "holdout"] = "holdout" if "holdout" in definition.checksums else "dev"
        self.gold = load_gold(ledger, self.split)
        if len(self.gold) < 2:
            raise InputError(f"The {self.split} data has one sentence, which is too few for an interval.")
        self.words = np.array([len(tree) for tree in self.gold])
        self.failures: dict[int, str] = {}  # in this call alone, so that another tries again
        self.right: dict[int, np.ndarray] = {}
        self.repeats = {
            (trial.repeats, trial.seed): trial
            for trial in self.runs
            if trial.state in ("running", "complete")
            and trial.repeats in self.candidates
            and trial.identity == self.candidates[trial.repeats].identity
            and trial.seed in self.seeds
        }
        for trial in self.ended:
            try:
                self._right(trial)
            except (InputError, FileNotFoundError):
                self.reopen(trial, ledger.predictions(trial, self.split))
        self.waiting = [trial for trial in self.repeats.values() if trial.state == "running"]
        self.out: set[int] = set()
        self._judge()

    @property
    def ended(self) -> list[Run]:
        return [trial for trial in self.repeats.values() if trial.state != "running"]

    @property
    def total(self) -> int:
        return len(self.repeats) + len(self._unbegun())

    def can_begin(self) -> bool:
        return bool(self._unbegun())

    def begin(self) -> Run:
        number, seed = self._unbegun()[0]
        original = self.candidates[number]
        self.repeats[number, seed] = self.add(
            repeats=number, params=original.params, config=original.config, seed=seed
        )
        return self.repeats[number, seed]

    def should_prune(self, trial: Run) -> bool:
        return trial.repeats in self.out

    def end(self, trial: Run, state: State, failure: str | None = None) -> None:
        if state == "complete" and self.split == "holdout":
            with cpu_threads(1):
                parsed = format_sentences(trial_model(self.ledger, trial, self.corpus).parse(self.gold))
            write_atomically(self.ledger.predictions(trial, self.split), parsed)
        super().end(trial, state, failure)
        remove(self.ledger.weights(trial))
        if failure is not None and trial.repeats is not None:
            self.failures[trial.repeats] = failure
        self._judge()

    def conclusion(self) -> Confirmation:
        if not (counts := self._counts()):
            raise RunError(f"Every candidate failed. The base config: {self.failures[BASE]}")
        found = conclude(counts, self.words, self.seeds, self.split, self.failures, self.objective)
        for candidate in found.candidates:
            if group := self.searched[candidate.trial]:
                candidate.search_score, candidate.search_las = pooled_score(group), pooled_las(group)
        return with_verdict(found, baseline_of(self.ledger, self.ledger.read_runs()))

    def _unbegun(self) -> list[tuple[int, int]]:
        standing = [number for number in self.candidates if number not in self.out]
        wanted = [(number, seed) for seed in self.seeds for number in standing]
        return [run for run in wanted if run not in self.repeats or self.repeats[run].state == "pruned"]

    def _judge(self) -> None:
        dropped = dropped_early(self._counts(), self.words, len(self.seeds), BASE)
        for number in dropped.keys() - self.out:
            log.info("Trial %d is clearly behind after %d seeds, and gets no more.", number, dropped[number])
        self.out = {*dropped, *self.failures}

    def _counts(self) -> dict[int, np.ndarray]:
        """Each candidate's runs, up to its first seed that is not complete."""
        counts = {}
        for number in [number for number in self.candidates if number not in self.failures]:
            rows = []
            for seed in self.seeds:
                if (trial := self.repeats.get((number, seed))) is None or trial.state != "complete":
                    break
                rows.append(self._right(trial))
            counts[number] = np.array(rows).reshape(-1, len(self.words))
        return counts

    def _right(self, trial: Run) -> np.ndarray:
        if trial.number not in self.right:
            predicted = read_trees(self.ledger.predictions(trial, self.split), stored=True)
            self.right[trial.number] = self.objective.right_by_sentence(self.gold, predicted)
        return self.right[trial.number]


def confirm_sweep(
    ledger: SweepLedger, top: int, seeds: int, executor: Executor, on_change: OnChange
) -> Confirmation:
    with ledger.driving():
        corpus = load_corpus(ledger)
        driver = Confirming(ledger, corpus, top, seeds, on_change)
        log.info("Confirming trials %s on %d seeds.", ", ".join(map(str, driver.candidates)), seeds)
        again = f"arcsweep confirm {shlex.quote(str(ledger.folder))} --top {top} --seeds {seeds}"
        driver.work(executor, corpus, f"Go on with: {again}")
        found = driver.conclusion()
        write_record(ledger.folder / CONFIRMATION, found)
    return found
