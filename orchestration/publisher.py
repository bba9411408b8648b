"""Updating MLflow from a thread, so that a slow or absent server never holds up the trials."""

import logging
import math
import threading
import time
from types import TracebackType
from typing import Self

from orchestration.mlflow_store import Experiment, Run

PAUSE_SECONDS = 1.0  # a run's changes within this time are written together
LONGEST_PAUSE = 60.0  # while MLflow fails

log = logging.getLogger("arcsweep")


class Publisher:
    """Only each run's latest state waits. Outside `with`, nothing is sent until `flush`."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.run_ids: dict[str, str] = {}  # by key
        self._pending: dict[str, Run] = {}
        self._guard, self._closed = threading.Lock(), threading.Event()
        self._failing = False

    def show(self, run: Run) -> None:
        with self._guard:
            self._pending[run.key] = run

    def flush(self, seconds: float = math.inf) -> bool:
        """Whether MLflow took everything in that time. If not, the rest keeps waiting."""
        deadline = time.monotonic() + seconds
        with self._guard:
            runs = list(self._pending.values())
        for run in runs:
            if time.monotonic() > deadline:
                log.info("MLflow still lacks some runs. `arcsweep ui` adds them.")
                return False
            try:
                self.run_ids[run.key] = self.experiment.show(run)
            except Exception as error:
                if not self._failing:
                    log.warning("MLflow could not be updated, and will catch up later: %.300s", error)
                self._failing = True
                return False
            with self._guard:
                if self._pending[run.key] is run:
                    del self._pending[run.key]
        if self._failing:
            log.info("MLflow has caught up.")
        self._failing = False
        return True

    def __enter__(self) -> Self:
        self._closed.clear()
        self._thread = threading.Thread(target=self._keep_flushing, name="mlflow", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._closed.set()
        self._thread.join()

    def _keep_flushing(self) -> None:
        pause = 0.0
        while not self._closed.wait(pause):
            pause = PAUSE_SECONDS if self.flush() else min(2 * pause + 1, LONGEST_PAUSE)
