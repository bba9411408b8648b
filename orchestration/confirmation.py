"""Training a sweep's best configs and its base again, on seeds that the search never saw."""

import logging
import math
import shlex
from typing import Literal

import numpy as np

from orchestration.driver import OnChange
from orchestration.findings import baseline_of
from orchestration.launch import work
from orchestration.ledger import CONFIRMATION, Ledger, State, Trial, mean_las, ranked, write_record
from orchestration.ledger_driver import LedgerDriver
from orchestration.resources import Resources
from orchestration.sweep_data import load_corpus, load_gold
from orchestration.trial_models import trial_model
from parser.config.files import changed
from parser.data.corpus import Corpus
from parser.data.reading import read_trees
from parser.data.sentences import format_sentences
from parser.devices import cpu_threads
from parser.errors import InputError, RunError
from parser.evaluation import right_by_sentence
from parser.storage import remove, write_atomically
from reports.confirmation import BASE, conclude, with_verdict
from reports.records import Confirmation
from reports.verdicts import dropped_early

SEED_GAP = 1000  # keeps clear of the seeds of `final` too

log = logging.getLogger("arcsweep")


class Confirming(LedgerDriver):
    """Every config gets a seed before any gets the next. An earlier call's runs are used again."""

    def __init__(self, ledger: Ledger, corpus: Corpus, top: int, seeds: int, on_change: OnChange) -> None:
        super().__init__(ledger, "confirmation", on_change)
        searched, definition = ledger.read_trials(), ledger.definition
        if not (groups := ranked(searched)):
            raise InputError(f"{ledger.folder} has no complete trial to confirm. Resume it first.")
        rivals = [group[0] for group in groups if group[0].identity != searched[BASE].identity]
        self.candidates = {trial.number: trial for trial in [searched[BASE], *rivals[:top]]}
        for trial in self.candidates.values():
            changed(trial.config, {}, str(ledger.folder))  # refuses what no plugin has registered
        means = {group[0].identity: mean_las(group) for group in groups}
        self.search_las = {number: means.get(trial.identity) for number, trial in self.candidates.items()}
        first = definition.seed + definition.space.seeds + SEED_GAP
        self.corpus, self.seeds = corpus, range(first, first + seeds)
        self.split: Literal["dev", "holdout"] = "holdout" if "holdout" in definition.checksums else "dev"
        self.gold = load_gold(ledger, self.split)
        if len(self.gold) < 2:
            raise InputError(f"The {self.split} data has one sentence, which is too few for an interval.")
        self.words = np.array([len(tree) for tree in self.gold])
        self.failures: dict[int, str] = {}  # in this call alone, so that another tries again
        self.right: dict[int, np.ndarray] = {}
        self.runs = {
            (trial.repeats, trial.seed): trial
            for trial in self.trials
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
        self.waiting = [trial for trial in self.runs.values() if trial.state == "running"]
        self.out: set[int] = set()
        self._judge()

    @property
    def ended(self) -> list[Trial]:
        return [trial for trial in self.runs.values() if trial.state != "running"]

    @property
    def total(self) -> int:
        return len(self.runs) + len(self._unbegun())

    def can_begin(self) -> bool:
        return bool(self._unbegun())

    def begin(self) -> Trial:
        number, seed = self._unbegun()[0]
        original = self.candidates[number]
        self.runs[number, seed] = self.add(
            repeats=number, params=original.params, config=original.config, seed=seed
        )
        return self.runs[number, seed]

    def should_prune(self, trial: Trial) -> bool:
        return trial.repeats in self.out

    def end(self, trial: Trial, state: State, failure: str | None = None) -> None:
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
        found = conclude(counts, self.words, self.seeds, self.split, self.search_las, self.failures)
        return with_verdict(found, baseline_of(self.ledger, self.ledger.read_trials()))

    def _unbegun(self) -> list[tuple[int, int]]:
        standing = [number for number in self.candidates if number not in self.out]
        wanted = [(number, seed) for seed in self.seeds for number in standing]
        return [run for run in wanted if run not in self.runs or self.runs[run].state == "pruned"]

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
                if (trial := self.runs.get((number, seed))) is None or trial.state != "complete":
                    break
                rows.append(self._right(trial))
            counts[number] = np.array(rows).reshape(-1, len(self.words))
        return counts

    def _right(self, trial: Trial) -> np.ndarray:
        if trial.number not in self.right:
            predicted = read_trees(self.ledger.predictions(trial, self.split), stored=True)
            self.right[trial.number] = right_by_sentence(self.gold, predicted)
        return self.right[trial.number]


def confirm_sweep(
    ledger: Ledger, top: int, seeds: int, resources: Resources, on_change: OnChange
) -> Confirmation:
    with ledger.driving():
        corpus = load_corpus(ledger)
        driver = Confirming(ledger, corpus, top, seeds, on_change)
        log.info("Confirming trials %s on %d seeds.", ", ".join(map(str, driver.candidates)), seeds)
        again = f"arcsweep confirm {shlex.quote(str(ledger.folder))} --top {top} --seeds {seeds}"
        work(driver, corpus, resources, math.inf, again)
        found = driver.conclusion()
        write_record(ledger.folder / CONFIRMATION, found)
    return found
