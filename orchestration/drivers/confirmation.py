"""Training a sweep's best configs and its base again, on seeds that the search never saw."""

import logging
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from orchestration.drivers.candidates import leaders, tuning_of, with_rivals
from orchestration.drivers.driver import OnChange
from orchestration.drivers.outside_configs import outside_configs
from orchestration.drivers.sweep_driver import SweepDriver
from orchestration.execution.executor import Executor
from orchestration.results.findings import baseline_of
from orchestration.results.scored_split import ScoredSplit
from orchestration.results.trial_models import trial_model
from orchestration.store.records import State, Trial, pooled_score, ranked
from orchestration.store.sweep_ledger import CONFIRMATION, SweepLedger
from parser.config.files import changed
from parser.data.conllu.sentences import format_sentences
from parser.devices import cpu_threads
from parser.errors import InputError, RunError
from parser.records import write_record
from parser.storage import remove, write_atomically
from reports.records import Confirmation
from reports.statistics.confirmation import BASE, conclude, with_verdict
from reports.statistics.verdicts import dropped_early

SEED_GAP = 1000  # from the search's seeds

log = logging.getLogger("arcsweep")


@dataclass(frozen=True)
class Question:
    top: int
    seeds: int
    rivals: Sequence[str | Path] = ()
    by: str | None = None  # the option whose values are compared, in place of the `top` configs

    @property
    def flags(self) -> list[str]:
        chosen = ["--by", self.by] if self.by else ["--top", str(self.top)]
        return [*chosen, "--seeds", str(self.seeds), *(f"--rival={rival}" for rival in self.rivals)]


class Confirming(SweepDriver):
    """Every config gets a seed before any gets the next. An earlier call's runs are used again."""

    def __init__(self, ledger: SweepLedger, question: Question, on_change: OnChange) -> None:
        super().__init__(ledger, "confirmation", on_change)
        searched, definition = ledger.read_trials(), ledger.definition
        if not (groups := ranked(searched)):
            raise InputError(f"{ledger.folder} has no complete trial to confirm. Resume it first.")
        self.tuning = None if question.by is None else tuning_of(ledger, searched, question.by)
        if self.tuning:
            chosen = {t.number: t for t in searched if self.tuning.value_of(t.number)}
        else:
            chosen = leaders(searched, question.top)
        rivals = outside_configs(question.rivals, definition, self.datasets)
        self.candidates = with_rivals(ledger, chosen, rivals)
        for trial in self.candidates.values():
            changed(trial.config, {}, str(ledger.folder))  # refuses what no plugin has registered
        by_config = {group[0].identity: group for group in groups}
        self.searched = {number: by_config.get(trial.identity) for number, trial in self.candidates.items()}
        first = definition.seed + definition.space.seeds + SEED_GAP
        self.seeds = range(first, first + question.seeds)
        self.scored = ScoredSplit(ledger, "holdout" if "holdout" in definition.data.checksums else "dev")
        self.split, self.words = self.scored.split, self.scored.words
        if min(map(len, self.scored.gold)) < 2:
            raise InputError(f"The {self.split} data has one sentence, which is too few for an interval.")
        self.failures: dict[int, str] = {}  # in this call alone, so that another tries again
        self.right: dict[int, np.ndarray] = {}
        self.numbers = {trial.identity: number for number, trial in self.candidates.items()}
        self.repeats = {
            (self.numbers[trial.identity], trial.seed): trial
            for trial in self.trials
            if trial.state in ("running", "complete")
            and trial.identity in self.numbers
            and trial.seed in self.seeds
        }
        for trial in self.ended:
            self._reopen_if_damaged(trial)
        self.waiting = [trial for trial in self.repeats.values() if trial.state == "running"]
        self.out: set[int] = set()
        self._judge()

    @property
    def ended(self) -> list[Trial]:
        return [trial for trial in self.repeats.values() if trial.state != "running"]

    @property
    def total(self) -> int:
        return len(self.repeats) + len(self._unbegun())

    def can_begin(self) -> bool:
        return bool(self._unbegun())

    def begin(self) -> Trial:
        number, seed = self._unbegun()[0]
        original = self.candidates[number]
        self.repeats[number, seed] = self.add(
            repeats=number if number >= 0 else None,
            label=original.label,
            params=original.params,
            config=original.config,
            seed=seed,
        )
        return self.repeats[number, seed]

    def should_prune(self, trial: Trial) -> bool:
        return self.numbers[trial.identity] in self.out

    def after_dataset(self, trial: Trial) -> None:
        if self.split == "holdout":
            with cpu_threads(1):
                model = trial_model(self.ledger, trial, self.datasets[trial.dataset])
                parsed = format_sentences(model.parse(self.scored.gold[trial.dataset]))
            write_atomically(self.ledger.predictions(trial, self.split), parsed)

    def end(self, trial: Trial, state: State, failure: str | None = None) -> None:
        if trial.is_too_slow:
            state, failure = "failed", trial.slowness
        super().end(trial, state, failure)
        remove(self.ledger.weights(trial))
        if failure is not None:
            self.failures[self.numbers[trial.identity]] = failure
        self._judge()

    def conclusion(self) -> Confirmation:
        if not (counts := self._counts()):
            raise RunError(f"Every candidate failed. The first: {self.failures[next(iter(self.candidates))]}")
        found = conclude(counts, self.words, self.seeds, self.split, self.failures, self.objective)
        found.by = self.tuning
        for candidate in found.candidates:
            candidate.label = self.candidates[candidate.trial].label
            if candidate.trial in counts:
                candidate.by_treebank = self.scored.by_treebank(counts[candidate.trial])
            if group := self.searched[candidate.trial]:
                candidate.search_score = pooled_score(group)
        return with_verdict(found, baseline_of(self.ledger, self.ledger.read_trials()))

    def _unbegun(self) -> list[tuple[int, int]]:
        standing = [number for number in self.candidates if number not in self.out]
        wanted = [(number, seed) for seed in self.seeds for number in standing]
        return [key for key in wanted if key not in self.repeats or self.repeats[key].state == "pruned"]

    def _judge(self) -> None:
        dropped = dropped_early(self._counts(), self.words, len(self.seeds), BASE)
        for number in dropped.keys() - self.out:
            name = f"Trial {number}" if number >= 0 else self.candidates[number].label
            log.info("%s is clearly behind after %d seeds, and gets no more.", name, dropped[number])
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

    def _right(self, trial: Trial) -> np.ndarray:
        if trial.number not in self.right:
            self.right[trial.number] = self.scored.right(trial)
        return self.right[trial.number]

    def _reopen_if_damaged(self, trial: Trial) -> None:
        for dataset in range(trial.datasets):
            try:
                self.scored.right_in(trial, dataset)
            except (InputError, FileNotFoundError):
                return self.reopen(trial, dataset, self.split)


def confirm_sweep(
    ledger: SweepLedger, question: Question, executor: Executor, on_change: OnChange
) -> Confirmation:
    with ledger.driving():
        driver = Confirming(ledger, question, on_change)
        names = (str(n) if n >= 0 else str(trial.label) for n, trial in driver.candidates.items())
        log.info("Confirming trials %s on %d seeds.", ", ".join(names), question.seeds)
        again = shlex.join(["arcsweep", "confirm", str(ledger.folder), *question.flags])
        driver.work(executor, f"Go on with: {again}")
        found = driver.conclusion()
        write_record(ledger.folder / CONFIRMATION, found)
    return found
