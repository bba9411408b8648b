"""Config files: shipped, written by users, and exported."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from parser.config.documents import MAX_FILES, beside, read_document, require_known, shipped_names, validated
from parser.config.schema import Config, applies, section_started_by
from parser.config.yaml_text import parse_yaml
from parser.errors import InputError
from parser.migrations import lifted, stamped

SHIPPED = Path(__file__).with_name("shipped")
FILE_KEYS = ["format", "base", "source", "recipe"]
MEMBERS, MAX_MEMBERS = "members", 100


def load_config(name: str | Path, _seen: tuple[Path, ...] = ()) -> Config:
    return _only(load_configs(name, _seen), str(name))


def config_from(document: dict[str, Any], path: Path, source: str) -> Config:
    return _only(configs_from(current(document, path), path, source), source)


def load_configs(name: str | Path, _seen: tuple[Path, ...] = ()) -> list[Config]:
    """One, or else the members of an ensemble."""
    document, path = read_document(name, SHIPPED, "config")
    if path.resolve() in _seen:
        raise InputError(f"{name} is its own base.")
    if len(_seen) > MAX_FILES:
        raise InputError(f"{_seen[0]} has a chain of more than {MAX_FILES} bases, which is the limit.")
    return configs_from(current(document, path), path, str(name), _seen)


def single_names() -> list[str]:
    """Of the shipped configs that are not ensembles."""
    return [name for name in shipped_names(SHIPPED) if len(load_configs(name)) == 1]


def _only(configs: list[Config], source: str) -> Config:
    if configs[1:]:
        raise InputError(f"{source} has `members`, and only `train` and `final` take an ensemble.")
    return configs[0]


def current(document: dict[str, Any], path: Path) -> dict[str, Any]:
    """A document with a `format` in today's. One without is always read by today's rules."""
    return stamped("config", lifted("config", document, path)) if "format" in document else document


def configs_from(
    document: dict[str, Any], path: Path, source: str, seen: tuple[Path, ...] = ()
) -> list[Config]:
    """A document with `format` stands alone. Any other changes its `base`, by default `default`."""
    for key in document:
        require_known(key, [*Config.model_fields, *FILE_KEYS, MEMBERS], source)
    seen = (*seen, path.resolve())
    if "format" in document and "base" not in document:
        bases = [Config()]
    else:
        bases = load_configs(beside(path, str(document.get("base", "default")), SHIPPED), seen)
    return all_changed(bases, {key: document[key] for key in document if key not in FILE_KEYS}, source, seen)


def all_changed(
    configs: list[Config], changes: Mapping[str, Any], source: str = "--set", _seen: tuple[Path, ...] = ()
) -> list[Config]:
    """The changes hold for every member. Those of an entry under `members` come after them."""
    shared = {key: value for key, value in changes.items() if key != MEMBERS}
    if MEMBERS not in changes:
        return [changed(config, shared, source) for config in configs]
    entries, members = changes[MEMBERS], []
    if not isinstance(entries, list | tuple) or not 2 <= len(entries) <= MAX_MEMBERS:
        raise InputError(
            f"{source}: `members` is a list of 2 to {MAX_MEMBERS} configs, such as [default, graph]."
        )
    for index, entry in enumerate(entries):
        own = dict(entry) if isinstance(entry, Mapping) else {"base": entry}
        if "base" in own:
            base = load_config(beside(_seen[-1] if _seen else Path(), str(own.pop("base")), SHIPPED), _seen)
        else:
            base = _only(configs, f"{source}: its base")
        members.append(changed(base, shared | own, f"{source}, member {index}"))
    return members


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
            raise InputError(f"--set {key.strip()} is given twice. To try several values, use `sweep`.")
        changes[key.strip()] = parse_yaml(value, f"--set {assignment:.80}")
    return changes


def settle_vectors(config: Config, given: bool) -> Config:
    """Decide `vectors: auto`, and refuse a config that needs vectors if there are none."""
    if config.vectors == "auto":
        return changed(config, {"vectors": "frozen" if given else "none"})
    if config.vectors != "none" and not given:
        raise InputError(
            f"The config has `vectors: {config.vectors}`. Give --vectors or --text, or --set vectors=none."
        )
    return config


def require_vectors_used(uses: Iterable[str], flag: str = "--vectors") -> None:
    if set(uses) == {"none"}:
        raise InputError(f"The config has `vectors: none`. Leave out {flag}, or --set vectors=frozen.")


def format_config(configs: Sequence[Config], **head: Any) -> str:
    """Every option of a config, or of an ensemble's members, as a file that stands alone."""
    document = stamped("config", {key: value for key, value in head.items() if value})
    if configs[1:]:
        document[MEMBERS] = [member.model_dump(mode="json") for member in configs]
    lines = [yaml.safe_dump(document, sort_keys=False, allow_unicode=True).rstrip()]
    values = {} if configs[1:] else configs[0].model_dump(mode="json")
    for key, value in values.items():
        if section := section_started_by(key):
            lines.append(f"\n# {section}")
        remark = Config.model_fields[key].description if applies(key, values) else "No effect in this config"
        lines.append(f"{f'{key}: {format_value(value)}':<32}  # {remark}")
    return "\n".join(lines) + "\n"


def format_value(value: Any) -> str:
    """A JSON value as YAML on one line."""
    return yaml.safe_dump([value], default_flow_style=True, width=1000).strip()[1:-1]


def format_range(values: list[Any]) -> str | None:
    """If they are several whole numbers in a row."""
    if values[1:] and type(values[0]) is int and values == list(range(values[0], values[0] + len(values))):
        return f"{values[0]} to {values[-1]}"
    return None


def source_of(name: str | Path) -> dict[str, Any]:
    """Where an exported config says that it came from. The values are texts."""
    source = read_document(name, SHIPPED, "config")[0].get("source") if Path(name).is_file() else None
    return source if isinstance(source, dict) else {}
