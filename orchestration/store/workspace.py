"""A workspace: a folder of sweeps, and the MLflow store that shows them."""

import os
from pathlib import Path
from urllib.parse import quote

DATABASE, ARTIFACTS, TEST_USES = "mlflow.db", "mlflow-artifacts", "test-uses.json"
FINALS = "finals.json"
RESERVED_NAMES = {DATABASE, ARTIFACTS, TEST_USES, FINALS}


def own_server() -> str | None:
    """The user's own MLflow, which takes the place of the workspace's store."""
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def database_uri(workspace: Path) -> str:
    return "sqlite:///" + quote(str(workspace.resolve() / DATABASE))
