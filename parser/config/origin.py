"""Which config another was made from, and what was changed. A gain over a weakened config means little."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from parser.config.documents import beside, read_document, shipped_names
from parser.config.files import SHIPPED, changed, format_value, load_config, single_names
from parser.config.schema import Config


class Change(BaseModel):
    before: Any
    after: Any


class Origin(BaseModel):
    config: str  # a shipped name, or a file that stands alone
    changes: dict[str, Change]


def changes_text(changes: dict[str, Change]) -> str:
    return ", ".join(
        f"{key}={format_value(change.after)} (from {format_value(change.before)})"
        for key, change in changes.items()
    )


def origin_of(config: Config, name: str | Path) -> Origin:
    """`name` is where `config` began. Its bases are followed up to a shipped config."""
    while name not in shipped_names(SHIPPED):
        if not Path(name).is_file():  # a pipe, which cannot be read again
            return nearest_origin(config)
        document, path = read_document(name, SHIPPED, "config")
        if "format" in document and "base" not in document:
            break
        name = beside(path, str(document.get("base", "default")), SHIPPED)
    return Origin(config=Path(name).name, changes=changes_between(load_config(name), config))


def nearest_origin(config: Config) -> Origin:
    """For a config whose file is not known."""
    names = sorted(single_names(), key=lambda name: name != "default")
    return min((origin_of(config, name) for name in names), key=lambda origin: len(origin.changes))


def changes_between(original: Config, config: Config) -> dict[str, Change]:
    """Those that have an effect. Whether there are vectors is part of the data, and so no change."""
    if original.vectors == "auto" and config.vectors != "tuned":
        original = changed(original, {"vectors": config.vectors})
    before = original.model_dump(mode="json")
    return {
        key: Change(before=before[key], after=after)
        for key, after in config.applicable().items()
        if after != before[key]
    }
