"""Which configs a workspace has scored on each test set. The more there are, the less the best one means."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel

from orchestration.store.workspace import TEST_USES
from parser.config.files import MEMBERS
from parser.config.schema import Config
from parser.data.description import data_id
from parser.errors import DamageError, InputError
from parser.records import read_record, write_record

log = logging.getLogger("arcsweep")


class Use(BaseModel):
    """The same config on other training data is another look at the test set."""

    config: dict[str, Any]  # the options that have an effect, or `members_text`
    data: str  # its id

    @classmethod
    def of(cls, configs: list[Config], checksums: dict[str, str]) -> "Use":
        config = {MEMBERS: members_text(configs)} if configs[1:] else configs[0].applicable()
        return cls(config=config, data=data_id(checksums))

    @property
    def identity(self) -> str:
        return (self.config.get(MEMBERS) or Config.model_validate(self.config).identity()) + self.data


class Uses(BaseModel):
    test_sets: dict[str, list[Use]] = {}  # by their checksums


def members_text(members: list[Config]) -> str:
    """Equal for ensembles that train alike."""
    digest = hashlib.sha256("".join(member.identity() for member in members).encode())
    return f"{len(members)} configs with checksum {digest.hexdigest()[:12]}"


def count_uses(workspace: Path, test: str, new: list[Use], recall: Callable[[Path], Uses]) -> int:
    """Note any new uses of the test set, and return how many there have been.

    Where the workspace has no usable count, `recall` gives what is known.
    """
    workspace.mkdir(parents=True, exist_ok=True)
    with FileLock(workspace / f".{TEST_USES}.lock"):
        path = workspace / TEST_USES
        try:
            uses = read_record(Uses, path)
        except (FileNotFoundError, DamageError):
            if path.exists():
                log.warning("%s is damaged, so the count starts again from MLflow's runs.", path)
            uses = recall(workspace)
        uses.test_sets[test] = list(
            {use.identity: use for use in uses.test_sets.get(test, []) + new}.values()
        )
        write_record(path, uses)
    return len(uses.test_sets[test])


def uses_of(workspace: Path, test: str) -> set[str]:
    """Their identities. It is empty if the count is lost."""
    with suppress(OSError, InputError):
        return {use.identity for use in read_record(Uses, workspace / TEST_USES).test_sets.get(test, [])}
    return set()
