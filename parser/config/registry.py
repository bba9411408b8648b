"""The options whose values users can add to: their built-in names, and the classes that users register."""

import re
from typing import Any

from pydantic import AfterValidator, ValidationInfo
from pydantic_core import PydanticCustomError

from parser.errors import InputError

BUILT_IN = {
    "state": ["window", "average", "universal", "stack-buffer", "finished", "sentence", "window-attention"],
    "scoring": ["dot", "scaled-dot", "general", "concat", "biaffine", "learned"],
}
REGISTERED: dict[str, dict[str, Any]] = {key: {} for key in BUILT_IN}
NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")
TO_BE_USED = {"to_be_used": True}  # a validation context. Without it, a stored sweep opens with no plugin.


def register(key: str, name: str, module: type) -> None:

    if not isinstance(name, str) or not NAME.fullmatch(name) or name == "null":
        raise InputError(f"{name!r} cannot name a `{key}`. Use lower-case letters, digits and dashes.")
    if name in BUILT_IN[key]:
        raise InputError(f"`{key}: {name}` is built in. Register yours under another name.")
    REGISTERED[key][name] = module


def known_name(key: str) -> AfterValidator:
    def check(name: str, info: ValidationInfo) -> str:
        known = [*BUILT_IN[key], *REGISTERED[key]]
        if info.context == TO_BE_USED and name not in known:
            advice = "it should be one of {known}, or a name that your own --plugin FILE registers"
            raise PydanticCustomError("unknown_name", advice, {"known": ", ".join(known)})
        return name

    return AfterValidator(check)
