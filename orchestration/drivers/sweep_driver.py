"""A driver whose runs are stored in a sweep's folder, with their config and their attention as artifacts."""

import json
import logging
import shutil
import uuid
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from typing import Any

from orchestration.drivers.catching_up import tell_copy_from_original
from orchestration.drivers.driver import Driver, OnChange
from orchestration.execution.worker import EpochResult
from orchestration.store.ledger import CONFIG, DATASETS
from orchestration.store.records import Role, Run, State
from orchestration.store.sweep_ledger import SweepLedger
from orchestration.tracking.sweep_view import SweepTracker
from parser.checksums import is_intact_file
from parser.config.files import format_config
from parser.data.conllu.sentences import format_sentences
from parser.data.corpus import Corpus
from parser.storage import remove, require_still_ours, write_atomically
from reports.attention.steps import PAGE, PICTURE, WEIGHTS, steps_page

log = logging.getLogger("arcsweep")


class SweepDriver(Driver):
    ledger: SweepLedger

    def __init__(
        self, ledger: SweepLedger, role: Role, corpora: Sequence[Corpus], on_change: OnChange
    ) -> None:
        tell_copy_from_original(ledger)
        super().__init__(ledger, SweepTracker(ledger), ledger.read_runs(role), on_change)
        self.role, self.objective = role, ledger.definition.objective
        self.corpora = corpora
        self.dev_lines = [format_sentences(corpus.dev).count("\n") for corpus in corpora]

    def add(self, **fields: Any) -> Run:
        """It takes the first free number, which is that of a run that was lost without trace, if any."""
        taken = {run.number for run in self.runs}
        number = next(n for n in count() if n not in taken)
        fields |= {"objective": self.objective, "datasets": len(self.corpora)}
        run = Run(number=number, id=uuid.uuid4().hex, role=self.role, **fields)
        self.runs.append(run)
        folder = self.ledger.folder_of(run)
        require_still_ours(folder)
        shutil.rmtree(folder, ignore_errors=True)
        trial = run.number if run.repeats is None else run.repeats
        source = {"sweep": self.ledger.definition.name, "trial": trial, "seed": run.seed, "run": run.id}
        source |= {"label": run.label} if run.label else {}
        write_atomically(folder / CONFIG, format_config(run.config, source))
        return run

    def reopen(self, run: Run, dataset: int, split: str = "dev") -> None:
        """Train a run again from that dataset on, for its predictions. Its scores there stay meanwhile."""
        damaged = self.ledger.predictions(run, split, dataset)
        log.warning("%s is damaged or missing, so %s is trained again.", damaged, run.name)
        run.state, run.history, run.earlier = "running", run.histories[dataset], run.earlier[:dataset]

    def has_whole_predictions(self, run: Run, dataset: int) -> bool:
        path = self.ledger.predictions(run, "dev", dataset)
        return path.exists() and path.read_bytes().count(b"\n") == self.dev_lines[dataset]

    def is_best_intact(self, run: Run) -> bool:
        weights = self.ledger.weights(run)  # which format 1 did not keep
        if not run.history and not weights.exists():
            return True  # only the first checkpoint was written
        return self.has_whole_predictions(run, run.dataset) and (
            is_intact_file(weights) or not weights.exists()
        )

    def keep_best(self, run: Run, result: EpochResult, checkpoint: bytes) -> None:
        super().keep_best(run, result, checkpoint)
        if result.attention is not None:
            write_atomically(
                self.ledger.artifacts(run) / WEIGHTS, json.dumps(result.attention, ensure_ascii=False)
            )

    def end(self, run: Run, state: State, failure: str | None = None) -> None:
        artifacts = self.ledger.artifacts(run)
        with suppress(FileNotFoundError, json.JSONDecodeError):  # it does not attend, or the trace is damaged
            trace = json.loads((artifacts / WEIGHTS).read_bytes())
            from reports.attention.picture import attention_picture  # Matplotlib takes a second

            write_atomically(artifacts / PICTURE, attention_picture(trace["sentences"][0]))
            write_atomically(
                artifacts / PAGE, steps_page(trace, f"{self.ledger.definition.name}, {run.name}")
            )
        super().end(run, state, failure)
        for spent in self.ledger.folder_of(run).glob(f"{DATASETS}/*/*.safetensors"):
            remove(spent)
