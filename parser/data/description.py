"""One description of all that a model learns from, and the record of what was read by it."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field

from parser.data.credits import Credit

Location = Annotated[Path, BeforeValidator(lambda v: Path(v).expanduser() if _is_path(v) else v)]
Locations = Annotated[tuple[Location, ...], BeforeValidator(lambda v: [v] if _is_path(v) else v)]
RULES = {"group_copies", "leading_spaces", "fixed_entries", "text_words"}
MOST_TEXT_WORDS = 2_000_000


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


class Data(BaseModel, frozen=True, extra="forbid"):
    """Each field up to `holdout` is a flag of `train`, `final`, `sweep`, `auto` and `distill`."""

    treebank: Literal["demo"] | Location | None = None
    train: Locations = ()
    dev: Location | None = None
    extra_train: Locations = ()
    text: Locations = ()
    vectors: Location | None = None
    train_fraction: float = 1.0
    partial: bool = False
    keep_overlap: bool = False
    holdout: float = 0.0  # the share of dev that a sweep sets aside for `confirm`
    # The RULES. Resumed work keeps those that it began with, since its split and weights depend on them.
    group_copies: bool = True  # the copies of a sentence stay on one side of a held-out dev
    leading_spaces: bool = True  # a pretrained tokeniser gets each word's leading space
    fixed_entries: dict[str, list[str]] = {}  # tables of the lexicon that are given, and not taken from train
    text_words: Annotated[int, Field(ge=1)] = MOST_TEXT_WORDS  # about so many are sampled from the text

    @property
    def is_located(self) -> bool:
        return self.treebank is not None or bool(self.train)

    @property
    def arguments(self) -> list[str]:
        """For a command line."""
        words = []
        for name, value in self._fields(exclude={*RULES, "holdout"}, exclude_defaults=True).items():
            for each in value if isinstance(value, tuple) else [value]:
                words += [f"--{name.replace('_', '-')}", *([] if each is True else [str(each)])]
        return words

    def changed(self, flags: Mapping[str, Any]) -> "Data":
        return Data(**self._fields() | dict(flags))

    def resuming(self, begun: "Data") -> "Data":
        return self.changed(
            begun._fields(include=RULES) | {"keep_overlap": self.keep_overlap or begun.keep_overlap}
        )

    def without_paths(self) -> Self:
        return self.model_copy(update={name: Data.model_fields[name].default for name in self._paths()})

    def with_absolute_paths(self) -> Self:
        """Without any, if one cannot be stored as text."""
        paths = {name: [Path(os.path.abspath(p)) for p in own] for name, own in self._paths().items()}  # noqa: PTH100
        if not all(str(path).isprintable() for own in paths.values() for path in own):
            return self.without_paths()
        is_list = {name: isinstance(getattr(self, name), tuple) for name in paths}
        return self.model_copy(
            update={name: tuple(own) if is_list[name] else own[0] for name, own in paths.items()}
        )

    def _fields(self, include: set[str] | None = None, **options: Any) -> dict[str, Any]:
        return self.model_dump(include=include or set(Data.model_fields), **options)

    def _paths(self) -> dict[str, tuple[Path, ...]]:
        values = {
            name: (value,) if isinstance(value, Path) else value for name, value in self._fields().items()
        }
        return {name: value for name, value in values.items() if isinstance(value, tuple)}


class DataRecord(Data, frozen=True):
    """What sweeps, models and recipes keep."""

    name: str
    release: str | None = None  # of UD, if the data tells it
    # Of train and dev, and any holdout, test, extra-N, text, vectors, labelled text and model to start from
    checksums: dict[str, str]
    extra_names: list[str] = []
    words: dict[str, int] = {}  # in each part that has a checksum and words
    credits: dict[str, Credit] = {}  # under `train`, `extra NAME`, `text` and `vectors`
    inherited: list[Credit] = []  # from a parent or a teacher
    teacher: str | None = None  # a description of the model that labelled the text
    kept_vectors: str | None = None  # the checksum of the rows that a sweep has copied
    overlap: int = 0  # training sentences that were left out
    unscored: int = 0  # dev sentences that were left out, since the model to start from has trained on them

    @property
    def all_credits(self) -> list[Credit]:
        """With the sizes that were trained on."""
        parts = {name: f"extra-{number}" for number, name in enumerate(self.extra_names, 1)}
        own = [
            credit.model_copy(update={"size": f"{self.words[part]:,} words"})
            if part in self.words
            else credit
            for key, credit in self.credits.items()
            if (part := parts.get(key.removeprefix("extra "), key)) in self.checksums
        ]
        return [
            *(own or [Credit(kind="treebank", name=self.name, release=self.release)] * bool(self.name)),
            *self.inherited,
        ]

    def differences(self, other: "DataRecord") -> list[str]:
        """The parts that are not the same in both. Labelled text is made from the others."""
        parts = [part for part in self.checksums | other.checksums if part != "labelled"]
        return [part for part in parts if self.checksums.get(part) != other.checksums.get(part)]


def data_id(checksums: Mapping[str, str]) -> str:
    """Equal for the same training and dev data, wherever its files are."""
    parts = sorted(item for item in checksums.items() if item[0] != "test")
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]
