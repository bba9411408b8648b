"""Which configs a workspace has scored on each test set. The more there are, the less the best one means."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from orchestration.store.workspace import TEST_USES
from parser.config.files import MEMBERS
from parser.config.schema import Config
from parser.errors import DamageError, InputError
from parser.storage import read_versioned, write_json

FORMAT = 2  # which adds ensembles

Uses = dict[str, list[dict[str, Any]]]  # configs, by the test set's checksum

log = logging.getLogger("arcsweep")


def members_text(members: list[Config]) -> str:
    """Equal for ensembles that train alike."""
    digest = hashlib.sha256("".join(member.identity() for member in members).encode())
    return f"{len(members)} configs with checksum {digest.hexdigest()[:12]}"


def count_use(
    workspace: Path, test_checksum: str, configs: list[Config], recall: Callable[[Path], Uses]
) -> int:
    """Note that a config or an ensemble is scored on the test set, and return how many have been.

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
        new = {MEMBERS: members_text(configs)} if configs[1:] else configs[0].applicable()
        known = [*uses.get(test_checksum, []), new]
        uses[test_checksum] = list({_identity(own): own for own in known}.values())
        write_json(path, {"format": FORMAT, "test_sets": uses})
    return len(uses[test_checksum])


def uses_of(workspace: Path, test_checksum: str) -> set[str]:
    """The identities of the configs that were scored. It is empty if the count is lost."""
    with suppress(OSError, InputError, ValueError):  # the last, for a config whose plugin is not loaded
        uses: Uses = read_versioned(workspace / TEST_USES, FORMAT)["test_sets"]
        return set(map(_identity, uses.get(test_checksum, [])))
    return set()


def _identity(config: dict[str, Any]) -> str:
    return config.get(MEMBERS) or Config.model_validate(config).identity()
