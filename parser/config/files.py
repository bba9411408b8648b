"""Config files: shipped, written by users, and exported."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from parser.config.documents import MAX_FILES, beside, read_document, require_known, validated
from parser.config.schema import Config, applies, section_started_by
from parser.config.yaml_text import parse_yaml
from parser.errors import InputError
from parser.storage import check_format

FORMAT = 1
SHIPPED = Path(__file__).with_name("shipped")
FILE_KEYS = ["format", "base", "source"]

log = logging.getLogger("arcsweep")


def load_config(name: str | Path, _seen: tuple[Path, ...] = ()) -> Config:
    document, path = read_document(name, SHIPPED, "config")
    if path.resolve() in _seen:
        raise InputError(f"{name} is its own base.")
    if len(_seen) > MAX_FILES:
        raise InputError(f"{_seen[0]} has a chain of more than {MAX_FILES} bases, which is the limit.")
    return config_from(document, path, str(name), _seen)


def config_from(document: dict[str, Any], path: Path, source: str, _seen: tuple[Path, ...] = ()) -> Config:
    """A document with `format` stands alone. Any other changes its `base`, by default `default`."""
    if "format" in document:
        check_format(document["format"], FORMAT, source)
    for key in document:
        require_known(key, [*Config.model_fields, *FILE_KEYS], source)
    if "format" in document and "base" not in document:
        base = Config()
    else:
        base = load_config(
            beside(path, str(document.get("base", "default")), SHIPPED), (*_seen, path.resolve())
        )
    return changed(base, {key: document[key] for key in document if key not in FILE_KEYS}, source)


def changed(config: Config, changes: Mapping[str, Any], source: str = "--set") -> Config:
    return validated(Config, {**config.model_dump(), **changes}, source)


def parse_assignments(assignments: list[str]) -> dict[str, Any]:
    """`KEY=VALUE` texts, whose values are YAML."""
    changes = {}
    for assignment in assignments:
        key, _, value = assignment.partition("=")
        if not value.strip():
            raise InputError(f"--set {assignment}: expected KEY=VALUE, such as lr=1e-3.")
        if key.strip() in changes:
            log.warning("--set %s is given more than once, and its last value is used.", key.strip())
        changes[key.strip()] = parse_yaml(value, f"--set {assignment:.80}")
    return changes


def settle_vectors(config: Config, given: bool) -> Config:
    """Decide `vectors: auto`, and refuse a config that disagrees with the files given."""
    if config.vectors == "auto":
        return changed(config, {"vectors": "frozen" if given else "none"})
    if config.vectors != "none" and not given:
        raise InputError(
            f"The config has `vectors: {config.vectors}`. Give --vectors FILE, or --set vectors=none."
        )
    if config.vectors == "none" and given:
        raise InputError("The config has `vectors: none`. Leave out --vectors, or --set vectors=frozen.")
    return config


def format_config(config: Config, source: Mapping[str, Any] | None = None) -> str:
    """Every option with its meaning, as a file that stands alone."""
    head = {"format": FORMAT, **({"source": dict(source)} if source else {})}
    lines = [yaml.safe_dump(head, sort_keys=False, allow_unicode=True).rstrip()]
    values = config.model_dump(mode="json")
    for key, value in values.items():
        if section := section_started_by(key):
            lines.append(f"\n# {section}")
        remark = Config.model_fields[key].description if applies(key, values) else "No effect in this config"
        lines.append(f"{f'{key}: {format_value(value)}':<32}  # {remark}")
    return "\n".join(lines) + "\n"


def format_value(value: Any) -> str:
    """A JSON value as YAML on one line."""
    return yaml.safe_dump([value], default_flow_style=True, width=1000).strip()[1:-1]


def source_of(name: str | Path) -> dict[str, Any]:
    """Where an exported config says that it came from. The values are texts."""
    source = read_document(name, SHIPPED, "config")[0].get("source") if Path(name).is_file() else None
    return source if isinstance(source, dict) else {}
