"""A driver whose trials are stored in a sweep's folder, with their config and attention as artifacts."""

import json
import logging
import shutil
import uuid
from contextlib import suppress
from itertools import count
from typing import Any

from orchestration.drivers.catching_up import tell_copy_from_original
from orchestration.drivers.driver import Driver, OnChange
from orchestration.execution.worker import EpochResult
from orchestration.store.ledger import CONFIG, DATASETS
from orchestration.store.records import Role, State, Trial
from orchestration.store.sweep_data import load_datasets
from orchestration.store.sweep_ledger import SweepLedger
from orchestration.tracking.sweep_view import SweepTracker
from parser.checksums import is_intact_file
from parser.data.conllu.sentences import format_sentences
from parser.storage import remove, require_still_ours, write_atomically
from parser.training.recipe import Recipe
from reports.attention.steps import PAGE, PICTURE, WEIGHTS, steps_page

log = logging.getLogger("arcsweep")


class SweepDriver(Driver):
    ledger: SweepLedger

    def __init__(self, ledger: SweepLedger, role: Role, on_change: OnChange) -> None:
        datasets = load_datasets(ledger)
        tell_copy_from_original(ledger)
        super().__init__(ledger, SweepTracker(ledger), ledger.read_trials(role), datasets, on_change)
        self.role, self.objective = role, ledger.definition.objective
        self.dev_lines = [format_sentences(dataset.dev).count("\n") for dataset in datasets]

    def add(self, **fields: Any) -> Trial:
        """It takes the first free number, which is that of a trial that was lost without trace, if any."""
        taken = {trial.number for trial in self.trials}
        number = next(n for n in count() if n not in taken)
        fields |= {"objective": self.objective, "datasets": len(self.corpora)}
        trial = Trial(number=number, id=uuid.uuid4().hex, role=self.role, **fields)
        self.trials.append(trial)
        folder = self.ledger.folder_of(trial)
        require_still_ours(folder)
        shutil.rmtree(folder, ignore_errors=True)
        origin = trial.number if trial.role == "search" else trial.repeats
        own = {"trial": origin, "seed": trial.seed, "run": trial.id, "label": trial.label}
        source = {"sweep": self.ledger.definition.name} | {k: v for k, v in own.items() if v is not None}
        recipe = Recipe.of(
            [trial.config], metric=self.objective.metric, search_seeds=[trial.seed], source=source
        )
        write_atomically(folder / CONFIG, recipe.on_seed(trial.seed).as_yaml())
        return trial

    def reopen(self, trial: Trial, dataset: int, split: str = "dev") -> None:
        """Train a trial again from that dataset on, for its predictions. Its scores there stay meanwhile."""
        damaged = self.ledger.predictions(trial, split, dataset)
        log.warning("%s is damaged or missing, so %s is trained again.", damaged, trial.name)
        trial.state, trial.history, trial.earlier = (
            "running",
            trial.histories[dataset],
            trial.earlier[:dataset],
        )

    def has_whole_predictions(self, trial: Trial, dataset: int) -> bool:
        path = self.ledger.predictions(trial, "dev", dataset)
        return path.exists() and path.read_bytes().count(b"\n") == self.dev_lines[dataset]

    def is_best_intact(self, trial: Trial) -> bool:
        weights = self.ledger.weights(trial)  # a trial can do without them
        if not trial.history and not weights.exists():
            return True  # only the first checkpoint was written
        return self.has_whole_predictions(trial, trial.dataset) and (
            is_intact_file(weights) or not weights.exists()
        )

    def keep_best(self, trial: Trial, result: EpochResult, checkpoint: bytes) -> None:
        super().keep_best(trial, result, checkpoint)
        if result.attention is not None:
            write_atomically(
                self.ledger.artifacts(trial) / WEIGHTS, json.dumps(result.attention, ensure_ascii=False)
            )

    def end(self, trial: Trial, state: State, failure: str | None = None) -> None:
        self.draw_attention(trial)
        super().end(trial, state, failure)
        if trial.has_ended:
            for spent in self.ledger.folder_of(trial).glob(f"{DATASETS}/*/*.safetensors"):
                remove(spent)

    def draw_attention(self, trial: Trial) -> None:
        artifacts = self.ledger.artifacts(trial)
        with suppress(FileNotFoundError, json.JSONDecodeError):  # it does not attend, or the trace is damaged
            trace = json.loads((artifacts / WEIGHTS).read_bytes())
            from reports.attention.picture import attention_picture  # Matplotlib takes a second

            write_atomically(artifacts / PICTURE, attention_picture(trace["sentences"][0]))
            write_atomically(
                artifacts / PAGE, steps_page(trace, f"{self.ledger.definition.name}, {trial.name}")
            )
