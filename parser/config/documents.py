"""YAML as users write it, checked against a schema, with errors that name the place and the fix."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from parser.config.registry import TO_BE_USED
from parser.errors import InputError, nearest

NO_BREAK_SPACE = "\u00a0".encode()  # in text copied from a web page
Schema = TypeVar("Schema", bound=BaseModel)


class TextLoader(yaml.SafeLoader):
    """Leaves every scalar but null as text, for the schema to convert.

    YAML 1.1 would read `1e-3` as text, `010` as 8 and `off` as false, whatever the key.
    """

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                continue
            if key.value in seen:
                raise yaml.MarkedYAMLError(None, None, f"`{key.value}` is given twice", key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)


TextLoader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile("^(~|null|Null|NULL)$"), list("~nN"))
TextLoader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile("^<<$"), ["<"])


def parse_yaml(text: str | bytes, source: str) -> Any:
    try:
        return yaml.load(text, TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: not valid YAML: {error.problem}") from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"{source}: not UTF-8 text ({error.reason}). Save it as UTF-8.") from None


def read_document(name: str | Path, shipped: Path, kind: str) -> tuple[dict[str, Any], Path]:
    """The mapping in a shipped file or the user's own, and where it was found."""
    names = shipped_names(shipped)
    path = shipped / f"{name}.yaml" if name in names else Path(name)
    if not path.exists() or path.is_dir():
        raise InputError(f"{name} is neither a file nor a shipped {kind} ({', '.join(names)}).")
    document = parse_yaml(path.read_bytes().replace(NO_BREAK_SPACE, b" "), str(name))
    if not isinstance(document, dict):
        raise InputError(f"{name}: a {kind} holds `key: value` lines, with a space after each colon.")
    return document, path


def beside(path: Path, name: str, shipped: Path) -> str | Path:
    """What the file at `path` means by `name`: a shipped file, or a path from its own folder."""
    return name if name in shipped_names(shipped) else path.parent / name


def shipped_names(shipped: Path) -> list[str]:
    return sorted(path.stem for path in shipped.glob("*.yaml"))


def validated(schema: type[Schema], values: Any, source: str) -> Schema:
    if not isinstance(values, Mapping):
        raise InputError(f"{source}: expected `key: value` pairs, found {values!r}.")
    for key in values:
        require_known(key, list(schema.model_fields), source)
    try:
        return schema.model_validate(values, context=TO_BE_USED)
    except ValidationError as error:
        fault = error.errors()[0]
        if not fault["loc"]:
            raise InputError(f"{source}: {fault['msg']}.") from None
        key = fault["loc"][0]
        if fault["type"] == "missing":
            raise InputError(f"{source}: `{key}` is missing.") from None
        reason = fault["msg"].replace("Input", "it").replace("a valid tuple", "a list, such as [100, 100]")
        raise InputError(f"{source}: `{key}` cannot be {values[key]!r}: {reason}.") from None


def require_known(key: object, known: list[str], source: str) -> None:
    if key not in known:
        raise InputError(f"{source}: unknown key `{key}`. Did you mean `{nearest(str(key), known)}`?")
