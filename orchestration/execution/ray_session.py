"""Starting a private Ray on this machine, or joining a cluster."""

import logging
import os
import secrets
import signal
import site
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import ray
from ray.exceptions import AuthenticationError

from orchestration.execution.ray_internals import adjusted_ray
from orchestration.execution.resources import Resources
from orchestration.scratch import scratch_folder
from parser.errors import InputError
from parser.machine import usable_cores

LONGEST_TEMPORARY = 18  # bytes
TUNE_SETTINGS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # Tune's own would make Ctrl-C look like success
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": str(10**9),  # the ledger is the snapshot
    "TUNE_MAX_PENDING_TRIALS_PG": "1000",  # the searcher sets the limit
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "RAY_AIR_NEW_OUTPUT": "0",  # the new one prints to standard output at any verbosity
}
LOCAL_SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on every system, this makes Ray listen on loopback alone
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_enable_metrics_collection": "0",  # these two feed a dashboard, which is off
    "RAY_task_events_report_interval_ms": "0",
    "RAY_worker_niceness": "0",  # at Ray's own 15, any other work takes nearly all of a trial's core
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),  # one for the process, since Ray remembers the first it sees
}

tune_log = logging.getLogger("ray.tune")


@contextmanager
def ray_session(resources: Resources) -> Iterator[None]:
    """A Ray that the caller has started is used as it is."""
    ours = not ray.is_initialized()
    local = ours and resources.is_local
    with (
        patch.dict(os.environ, TUNE_SETTINGS | (LOCAL_SETTINGS if local else {})),
        adjusted_ray(on_loopback=local, on_message=tune_log.warning),
        _tune_log_to(logging.NullHandler()),
        scratch_folder(_short_temporary_folder()) as scratch,
    ):
        try:
            if ours:
                with _keeping_sigterm_handler():
                    _start(None if local else resources.address, scratch)
            yield
        finally:
            if ours:
                ray.shutdown()


@contextmanager
def logging_to(file: Path) -> Iterator[None]:
    """Tune tells of a lost worker in a traceback. We say it in a line, and this file has the rest."""
    handler = _QuietFileHandler(file, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    try:
        with _tune_log_to(handler):
            yield
    finally:
        with suppress(OSError):
            handler.close()


class _QuietFileHandler(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """The driver tells of a full disk."""


@contextmanager
def _tune_log_to(handler: logging.Handler) -> Iterator[None]:
    handlers, propagate, level = tune_log.handlers, tune_log.propagate, tune_log.level
    tune_log.handlers, tune_log.propagate = [handler], False
    tune_log.setLevel(logging.INFO)
    try:
        yield
    finally:
        tune_log.handlers, tune_log.propagate = handlers, propagate
        tune_log.setLevel(level)


@contextmanager
def _keeping_sigterm_handler() -> Iterator[None]:
    """Ray sets its own, and leaves it in place after it shuts down."""
    before = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if before is not None and signal.getsignal(signal.SIGTERM) != before:
            signal.signal(signal.SIGTERM, before)


def _start(address: str | None, scratch: Path) -> None:
    # Ray puts the working folder and the script's folder first on its workers' import path,
    # where a user's own parser.py would hide ours.
    script_folder = str(Path(sys.argv[0]).resolve().parent)
    with chdir(scratch), patch.object(sys, "path", [entry for entry in sys.path if entry != script_folder]):
        if address is None:
            with patch.dict(os.environ, _private_home(scratch) | {"RAY_TMPDIR": str(scratch)}):
                cores = usable_cores()  # Ray itself ignores affinity, and the limits that Slurm sets
                ray.init(
                    "local",
                    num_cpus=cores,
                    include_dashboard=False,
                    log_to_driver=False,
                    logging_level=logging.ERROR,
                )
            return
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except (ConnectionError, ValueError) as error:
            raise InputError(f"--address {address}: no Ray cluster answers. {error}") from None
        except AuthenticationError as error:
            raise InputError(f"--address {address}: the cluster's token is needed. {error}") from None


def _short_temporary_folder() -> str:
    """Ray's sockets are made in it, and a socket's whole path may have about 100 bytes."""
    folders = [os.environ.get("RAY_TMPDIR", ""), tempfile.gettempdir()]
    return next(
        (
            f
            for f in folders
            if Path(f).is_absolute()
            and Path(f).is_dir()
            and len(os.fsencode(Path(f).resolve())) <= LONGEST_TEMPORARY
        ),
        "/tmp",
    )


def _private_home(folder: Path) -> dict[str, str]:
    """Ray asks cloud metadata addresses who hosts it, unless a file in its home folder says so."""
    (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n", encoding="utf-8")
    return {
        "HOME": str(folder),
        "PYTHONUSERBASE": site.getuserbase(),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
    }
