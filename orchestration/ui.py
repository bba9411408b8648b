"""The MLflow UI over a workspace, on loopback."""

import logging
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from orchestration.ledger import DEFINITION
from orchestration.mlflow_database import artifact_root
from orchestration.mlflow_store import newest_sweep
from orchestration.tracking import catch_up_if_idle
from orchestration.workspace import DATABASE, database_uri, own_server
from parser.errors import InputError, RunError

HOST = "127.0.0.1"
RUNS_PAGE = "/#/experiments/{}/runs?workflowType=machine_learning"  # MLflow starts on its pages for LLMs
SERVER_SETTINGS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # job runners take gigabytes
}

log = logging.getLogger("arcsweep")


def serve_ui(workspace: Path, port: int, browser: bool, on_ready: Callable[[str], None]) -> None:
    """Bring MLflow up to date with the workspace's sweeps, then serve it until interrupted."""
    if (workspace / DEFINITION).exists():  # a sweep's own folder
        workspace = workspace.resolve().parent
    for definition in sorted(workspace.glob(f"*/{DEFINITION}")):
        catch_up_if_idle(definition.parent)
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
    page = f"http://{HOST}:{port}{RUNS_PAGE.format(newest_sweep(workspace))}"
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "log").open("wb") as output:
        server = subprocess.Popen(
            command,
            cwd=scratch,
            env=os.environ | SERVER_SETTINGS,
            stdout=output,
            stderr=output,
            process_group=0,
        )
        try:
            while server.poll() is None and not _answers(port):
                time.sleep(0.2)
            if server.poll() is None:
                on_ready(f"http://{HOST}:{port}")
                log.info("The newest sweep: %s\nFor others, choose Model training in the sidebar.", page)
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
