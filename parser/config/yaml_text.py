"""YAML as users write it, within limits that keep a faulty file from taking minutes or all memory."""

import re
from copy import deepcopy
from functools import lru_cache
from typing import Any

import yaml

from parser.errors import InputError

MAX_DEPTH = 20
MAX_VALUES = 20_000  # with every alias written out


class TextLoader(yaml.SafeLoader):
    """Leaves every scalar but null as text, for the schema to convert.

    YAML 1.1 would read `1e-3` as text, `010` as 8 and `off` as false, whatever the key.
    """

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def __init__(self, text: str | bytes) -> None:
        super().__init__(text)
        self.depth = self.composed = 0
        self.extents: dict[yaml.Node, tuple[int, int]] = {}  # each finished node's values and depth

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        mark, is_alias = self.peek_event().start_mark, self.check_event(yaml.AliasEvent)
        self.depth += 1
        self.composed += 1
        _require_within_limits(self.composed, self.depth, mark)
        node = super().compose_node(parent, index)
        self.depth -= 1
        assert node
        if node not in self.extents:
            if is_alias:
                raise yaml.MarkedYAMLError(None, None, "an alias stands inside its own value", mark)
            parts = [self.extents[child] for child in _children(node)]
            self.extents[node] = 1 + sum(size for size, _ in parts), 1 + max((d for _, d in parts), default=0)
            _require_within_limits(*self.extents[node], mark)
        return node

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
        return deepcopy(_loaded(text))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: not valid YAML: {error.problem!s:.200}") from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"{source}: not UTF-8 text ({error.reason}). Save it as UTF-8.") from None


@lru_cache(64)  # a report reads every shipped config, with its bases, many times
def _loaded(text: str | bytes) -> Any:
    return yaml.load(text, TextLoader)


def _children(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [part for pair in node.value for part in pair]
    return node.value if isinstance(node, yaml.SequenceNode) else []


def _require_within_limits(values: int, depth: int, mark: yaml.Mark) -> None:
    if depth > MAX_DEPTH:
        raise yaml.MarkedYAMLError(None, None, f"it is nested more than {MAX_DEPTH} deep", mark)
    if values > MAX_VALUES:
        raise yaml.MarkedYAMLError(None, None, f"it holds over {MAX_VALUES:,} values, aliases included", mark)
