"""The MLflow UI over a workspace, on loopback."""

import logging
import os
import signal
import socket
import subprocess
import sys
import time
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import entry_points
from pathlib import Path

from orchestration.scratch import scratch_folder
from orchestration.store.sweep_ledger import SweepLedger
from orchestration.store.workspace import DATABASE, database_uri, own_server
from orchestration.tracking.database import artifact_root
from orchestration.tracking.experiment import experiment_to_open
from orchestration.tracking.server_app import LANDING
from orchestration.tracking.table_view import RUNS_PAGE
from parser.errors import InputError, RunError

HOST = "127.0.0.1"
SERVER_SETTINGS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # job runners take gigabytes
}

log = logging.getLogger("arcsweep")


def serve_ui(
    workspace: Path, sweep: SweepLedger | None, port: int, browser: bool, on_ready: Callable[[str], None]
) -> None:
    """Until interrupted. It opens on `sweep`, or else on the newest."""
    if server_uri := own_server():
        log.info("MLFLOW_TRACKING_URI is set, so the runs are in that MLflow.")
        return on_ready(server_uri)
    if not (workspace / DATABASE).exists():
        raise InputError(f"{workspace} holds no runs. Start a sweep, or name its workspace.")
    if _answers(port):
        raise InputError(f"Port {port} is in use. Choose another --port.")
    command = [sys.executable, "-m", "mlflow", "server"]
    command += ["--host", HOST, "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", database_uri(workspace), "--no-serve-artifacts"]
    command += ["--default-artifact-root", artifact_root(workspace)]
    command += ["--app-name", "arcsweep"] if entry_points(group="mlflow.app", name="arcsweep") else []
    experiment = experiment_to_open(workspace, sweep.definition.id if sweep else None)
    address = f"http://{HOST}:{port}"
    page = f"{address}/{RUNS_PAGE.format(experiment)}"
    with scratch_folder() as scratch, (scratch / "log").open("wb") as output:
        environment = os.environ | SERVER_SETTINGS | {LANDING: experiment}
        server = subprocess.Popen(
            command, cwd=scratch, env=environment, stdout=output, stderr=output, process_group=0
        )
        try:
            while server.poll() is None and not _answers(port):
                time.sleep(0.2)
            if server.poll() is None:
                on_ready(address)
                log.info("%s: %s", sweep.folder if sweep else "The newest sweep", page)
                if browser:
                    webbrowser.open(page)
            server.wait()
            said = Path(output.name).read_text(encoding="utf-8", errors="replace")
            raise RunError(f"The MLflow server stopped:\n{said[-2000:]}")
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGTERM)
            server.wait()


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
