"""One parameter as users write it, checked against the config schema."""

from collections import Counter
from typing import Any

from parser.config.documents import require_known, validated
from parser.config.files import format_value
from parser.config.schema import Config
from parser.errors import InputError
from search_spaces.foreign_words import IN_A_PARAMETER, refuse_foreign_words
from search_spaces.space import Parameter

SHAPES = ["mlp_layers", "label_mlp_layers"]


def checked_parameter(key: str, written: Any, source: str) -> Parameter:
    if not isinstance(written, list | dict):
        raise InputError(f"{source}: expected a list of choices or a range. To fix a value, use `set`.")
    if isinstance(written, dict):
        refuse_foreign_words(written, IN_A_PARAMETER, source)
        if written.keys() & {"depth", "width"}:
            return _checked_shape(key, written, source)
    raw = validated(Parameter, {"choices": written} if isinstance(written, list) else written, source)
    when = {other: _allowed_values(other, values, f"{source}, when") for other, values in raw.when.items()}
    if raw.choices is not None:
        if raw.model_fields_set - {"choices", "when"}:
            raise InputError(f"{source}: give either `choices` or a range, not both.")
        choices = [_typed(key, choice, source) for choice in raw.choices]
        if repeated := [text for text, count in Counter(map(format_value, choices)).items() if count > 1]:
            raise InputError(f"{source}: the choice {repeated[0]} is given twice.")
        return Parameter(choices=choices, when=when)

    if raw.low is None or raw.high is None:
        raise InputError(f"{source}: give `choices`, or both `low` and `high`.")
    low, high = _typed(key, raw.low, source), _typed(key, raw.high, source)
    if type(low) not in (int, float):
        raise InputError(f"{source}: `{key}` is not a number, so it takes `choices`, not a range.")
    if low >= high:
        raise InputError(f"{source}: `low` is {low}, but must be below `high`, which is {high}.")
    if raw.log and (low <= 0 or raw.step):
        raise InputError(f"{source}: a log scale needs `low` above 0, and no `step`.")
    parameter = Parameter(low=low, high=high, log=raw.log, step=raw.step, when=when)
    if not parameter.contains(high) or (isinstance(low, int) and (raw.step or 1) % 1):
        raise InputError(f"{source}: steps of {raw.step:g} do not lead from {low} to {high} in valid values.")
    return parameter


def _checked_shape(key: str, written: dict[str, Any], source: str) -> Parameter:
    if key not in SHAPES or written.keys() - {"when"} != {"depth", "width"}:
        raise InputError(f"{source}: a shape has `depth` and `width`, and is for {' or '.join(SHAPES)}.")
    parts = {}
    for name, like in {"depth": "lstm_layers", "width": "lstm_dim"}.items():  # options with such numbers
        own = written[name] if isinstance(written[name], list | dict) else [written[name]]
        try:
            parts[name] = checked_parameter(like, own, f"{source}, {name}")
        except InputError as error:
            raise InputError(str(error).replace(like, name)) from None
    when = validated(Parameter, {"when": written.get("when", {})}, source).when
    shape = Parameter(
        **parts, when={other: _allowed_values(other, v, f"{source}, when") for other, v in when.items()}
    )
    _typed(key, shape.ends[-1], source)
    return shape


def _allowed_values(key: str, values: Any, source: str) -> list[Any]:
    require_known(key, list(Config.model_fields), source)
    return [_typed(key, value, source) for value in (values if isinstance(values, list) else [values])]


def _typed(key: str, value: Any, source: str) -> Any:
    """The value as the option's own type, in JSON form."""
    return validated(Config, {key: value}, source).model_dump(mode="json")[key]
