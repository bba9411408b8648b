"""YAML as users write it, checked against a schema, with errors that name the place and the fix."""

import reprlib
from collections.abc import Mapping
from pathlib import Path
from types import NoneType
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from parser.config.registry import TO_BE_USED
from parser.config.yaml_text import parse_yaml
from parser.errors import InputError, nearest

NO_BREAK_SPACE = "\u00a0".encode()  # in text copied from a web page
MAX_BYTES = 200_000
MAX_FILES = 100  # that one config or space is read from, through `base` and `include`
Schema = TypeVar("Schema", bound=BaseModel)


def read_document(name: str | Path, shipped: Path, kind: str) -> tuple[dict[str, Any], Path]:
    """The mapping in a shipped file or the user's own, and where it was found."""
    names = shipped_names(shipped)
    path = shipped / f"{name}.yaml" if name in names else Path(name)
    if not path.exists() or path.is_dir():
        raise InputError(f"{name} is neither a file nor a shipped {kind} ({', '.join(names)}).")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{name} is too large for a {kind}: the limit is {MAX_BYTES:,} bytes.")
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
        raise InputError(f"{source}: expected `key: value` pairs, found {reprlib.repr(values)}.")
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
        if fault["input"] == "None" and _takes_null(schema, str(key)):
            reason = "for no value, YAML has `null`"
        raise InputError(f"{source}: `{key}` cannot be {reprlib.repr(values[key])}: {reason}.") from None


def _takes_null(schema: type[BaseModel], key: str) -> bool:
    return NoneType in get_args(schema.model_fields[key].annotation)


def require_known(key: object, known: list[str], source: str) -> None:
    if key not in known:
        raise InputError(
            f"{source}: unknown key `{key!s:.80}`. Did you mean `{nearest(str(key)[:80], known)}`?"
        )
