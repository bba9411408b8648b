"""Which configs a workspace has scored on each test set. The more there are, the less the best one means."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock

from orchestration.mlflow_store import Experiment, impatient
from orchestration.workspace import TEST_USES
from parser.config.schema import Config
from parser.storage import read_versioned, write_json

FORMAT = 1

Uses = dict[str, list[dict[str, Any]]]  # configs, by the test set's checksum


def count_use(workspace: Path, test_checksum: str, config: Config, finals: Experiment) -> int:
    """Note that the config is scored on the test set, and return how many different ones have been."""
    workspace.mkdir(parents=True, exist_ok=True)
    with FileLock(workspace / f".{TEST_USES}.lock"):
        path = workspace / TEST_USES
        uses: Uses = read_versioned(path, FORMAT)["test_sets"] if path.exists() else _shown_in(finals)
        known = [*map(Config.model_validate, uses.get(test_checksum, [])), config]
        uses[test_checksum] = list({each.identity(): each.applicable() for each in known}.values())
        write_json(path, {"format": FORMAT, "test_sets": uses})
    return len(uses[test_checksum])


def _shown_in(finals: Experiment) -> Uses:
    """A workspace from a release that kept no count has its test runs in its own MLflow store."""
    uses: Uses = {}
    if not finals.server:
        with suppress(Exception), impatient():
            for run in finals.runs():
                if "test_las" in run.data.metrics:
                    values = {
                        key: yaml.safe_load(text) for key, text in run.data.params.items() if key != "seed"
                    }
                    uses.setdefault(run.data.tags["sha256.test"], []).append(values)
    return uses
