"""Updating MLflow from a thread, so that a slow or absent server never holds up the trials."""

import logging
import math
import threading
import time
from types import TracebackType
from typing import Self

from orchestration.tracking.experiment import Experiment, RunView, UploadError

PAUSE_SECONDS = 1.0  # a run's changes within this time are written together
LONGEST_PAUSE = 60.0  # while MLflow fails, and between tries at a run's artifacts
FAULTS_IN_A_ROW = 2  # one may be the run's own. With more, MLflow is taken to be down.

log = logging.getLogger("arcsweep")


class Publisher:
    """Only each run's latest state waits. Outside `with`, nothing is sent until `flush`."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.run_ids: dict[str, str] = {}  # by key
        self._pending: dict[str, RunView] = {}
        self._guard, self._closed = threading.Lock(), threading.Event()
        self._failing = False
        self._upload_failed_at: dict[str, float] = {}

    def show(self, run: RunView) -> None:
        with self._guard:
            self._pending[run.key] = run

    def flush(self, seconds: float = math.inf, upload_pause: float = 0.0) -> bool:
        """Whether MLflow took everything in that time, artifacts aside. The rest keeps waiting."""
        now, faults, in_a_row = time.monotonic(), 0, 0
        with self._guard:
            runs = list(self._pending.values())
        for run in runs:
            if time.monotonic() > now + seconds:
                log.info("MLflow still lacks some runs. `arcsweep ui` adds them.")
                return False
            if now >= self._upload_failed_at.get(run.key, -math.inf) + upload_pause:
                in_a_row = 0 if self._send(run) else in_a_row + 1
                faults += in_a_row > 0
                if in_a_row == FAULTS_IN_A_ROW:
                    break
        if self._failing and not faults:
            log.info("MLflow has caught up.")
        self._failing = faults > 0
        return not faults

    def _send(self, run: RunView) -> bool:
        try:
            self.run_ids[run.key] = self.experiment.show(run)
        except UploadError as error:
            if run.key not in self._upload_failed_at:
                log.warning("MLflow shows %s without its artifacts, for now: %.300s", run.name, error)
            self.run_ids[run.key], self._upload_failed_at[run.key] = error.run_id, time.monotonic()
            return True
        except Exception as error:
            if not self._failing:
                log.warning("MLflow could not be updated, and will catch up later: %.300s", error)
            self._failing = True
            with self._guard:  # it goes last, so that it holds up no other
                self._pending[run.key] = self._pending.pop(run.key)
            return False
        with self._guard:
            if self._pending[run.key] is run:
                del self._pending[run.key]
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
            pause = (
                PAUSE_SECONDS if self.flush(upload_pause=LONGEST_PAUSE) else min(2 * pause + 1, LONGEST_PAUSE)
            )
