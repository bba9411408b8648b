"""Typed records as JSON files with a format number. A file's name tells its kind, unless one is given."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from parser.errors import DamageError, InputError
from parser.migrations import lifted, stamped
from parser.storage import write_atomically

Record = TypeVar("Record", bound=BaseModel)


def write_record(path: Path, record: BaseModel, kind: str | None = None) -> None:
    content = stamped(kind or path.name, record.model_dump(mode="json"))
    write_atomically(path, json.dumps(content, ensure_ascii=False, indent=1) + "\n")


def read_record(schema: type[Record], path: Path, kind: str | None = None) -> Record:
    return checked(schema, read_content(path, kind), path)


def read_content(path: Path, kind: str | None = None) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise DamageError(f"{path} is damaged, or was not written by arcsweep: {error}") from None
    return lifted(kind or path.name, stored, path)


def checked(schema: type[Record], content: dict[str, Any], path: Path) -> Record:
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"]))
        raise InputError(f"{path} is damaged, or from a later release: {field}: {fault['msg']}.") from None
