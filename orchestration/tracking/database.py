"""A workspace's own MLflow store: an SQLite file, and a folder of artifacts beside it."""

import os
import sqlite3
import tempfile
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from orchestration.store.workspace import ARTIFACTS, DATABASE, database_uri
from parser.storage import locked, user_cache, write_atomically

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # read when MLflow is imported

from mlflow import MlflowClient

LOCATIONS = {"experiments": "artifact_location", "runs": "artifact_uri"}


def open_database(workspace: Path) -> MlflowClient:
    workspace.mkdir(parents=True, exist_ok=True)
    with FileLock(workspace / f".{DATABASE}.lock"):
        if not (workspace / DATABASE).exists():
            _create(workspace)
        _follow_move(workspace)
    return MlflowClient(database_uri(workspace))


def artifact_root(workspace: Path) -> str:
    return (workspace.resolve() / ARTIFACTS).as_uri()


def _create(workspace: Path) -> None:
    """In one move, since MLflow cannot open a database that is half made. Making one takes seconds."""
    empty = user_cache() / f"mlflow-{version('mlflow')}-empty.db"
    if os.access(empty, os.R_OK):
        return write_atomically(workspace / DATABASE, empty.read_bytes())
    with tempfile.TemporaryDirectory() as scratch:
        MlflowClient(database_uri(Path(scratch))).search_experiments()
        with closing(sqlite3.connect(Path(scratch, DATABASE))) as made:
            content = made.serialize()
    write_atomically(workspace / DATABASE, content)
    with suppress(OSError), locked(empty.parent, ".mlflow.lock", patience=-1):
        write_atomically(empty, content)


def _follow_move(workspace: Path) -> None:
    """MLflow stores where artifacts are as absolute paths, and has no call that changes them.

    This is our only SQL. tests/orchestration/tracking/test_database.py tells when it can go.
    """
    here = artifact_root(workspace)
    with closing(sqlite3.connect(workspace / DATABASE, timeout=30)) as database, database:
        found = database.execute("SELECT DISTINCT artifact_location FROM experiments").fetchall()
        for (old,) in found:
            if old != here and old.startswith("file:") and old.endswith(f"/{ARTIFACTS}"):
                for table, column in LOCATIONS.items():
                    database.execute(
                        f"UPDATE {table} SET {column} = :here || substr({column}, length(:old) + 1) "
                        f"WHERE {column} = :old OR substr({column}, 1, length(:old) + 1) = :old || '/'",
                        {"here": here, "old": old},
                    )
