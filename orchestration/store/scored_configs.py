"""Which configs a workspace has scored on each test set. The more there are, the less the best one means."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock

from orchestration.store.workspace import TEST_USES
from parser.config.schema import Config
from parser.errors import DamageError
from parser.storage import read_versioned, write_json

FORMAT = 1

Uses = dict[str, list[dict[str, Any]]]  # configs, by the test set's checksum

log = logging.getLogger("arcsweep")


def count_use(workspace: Path, test_checksum: str, config: Config, recall: Callable[[Path], Uses]) -> int:
    """Note that the config is scored on the test set, and return how many different ones have been.

    Where the workspace has no usable count, `recall` gives what is known.
    """
    workspace.mkdir(parents=True, exist_ok=True)
    with FileLock(workspace / f".{TEST_USES}.lock"):
        path = workspace / TEST_USES
        try:
            uses: Uses = read_versioned(path, FORMAT)["test_sets"]
        except (FileNotFoundError, DamageError):
            if path.exists():
                log.warning("%s is damaged, so the count starts again from MLflow's runs.", path)
            uses = recall(workspace)
        known = [*map(Config.model_validate, uses.get(test_checksum, [])), config]
        uses[test_checksum] = list({each.identity(): each.applicable() for each in known}.values())
        write_json(path, {"format": FORMAT, "test_sets": uses})
    return len(uses[test_checksum])
