"""Reading a model folder, which may come from a stranger, through one strict schema. It needs no torch."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError
from safetensors import SafetensorError, safe_open

from parser.checksums import is_intact_file
from parser.config.files import MAX_MEMBERS
from parser.config.schema import Config, Position, Strict
from parser.data.analyses import ANALYSES, LEMMA_RULES, TAG_SETS
from parser.data.description import DataRecord
from parser.data.lemmas import Rule
from parser.data.lexicon import MORPH_FEATURES
from parser.data.overlap import Seen
from parser.errors import InputError
from parser.evaluation.history import Epoch
from parser.evaluation.objective import Metric, Objective
from parser.records import checked, read_content
from parser.storage import require_inside
from parser.text.training import TOKENIZER

DESCRIPTION, WEIGHTS, VECTORS = "model.json", "weights.safetensors", "vectors.safetensors"
CHECKPOINT = "checkpoint.safetensors"
HISTORY = TypeAdapter(list[Epoch])  # as a checkpoint holds it

TABLES = {"words", "prefixes", "suffixes", "shapes", "characters", "tags", MORPH_FEATURES, "roots", "deprels"}
CELL = r"[^\t\n\r\ud800-\udfff]"  # a character that may stand in a cell of CoNLL-U
RELATION = re.compile(r"(?!_$)[^\s\ud800-\udfff]+")
WRITTEN = {  # the tables whose entries reach the output
    "roots": RELATION,
    "deprels": RELATION,
    "tags": re.compile(f"{CELL}*"),
    TAG_SETS: re.compile("\t".join([f"{CELL}*"] * 3)),
    ANALYSES: re.compile(f"{CELL}+\t[0-9]{{1,9}}\t{CELL}+"),
    LEMMA_RULES: re.compile("\t".join([f"{CELL}*"] * len(Rule._fields))),
}


def _usable_lexicon(entries: dict[str, list[str]]) -> dict[str, list[str]]:
    if missing := TABLES - entries.keys():
        raise ValueError(f"it lacks `{min(missing)}`")
    for table, pattern in WRITTEN.items():
        for entry in entries.get(table, []):
            if not pattern.fullmatch(entry):
                raise ValueError(f"`{table}` cannot hold {entry!r:.80}")
    roots, deprels = entries["roots"], entries["deprels"]
    if not roots or deprels[: len(roots)] != roots or len(deprels) == len(roots):
        raise ValueError("`deprels` must be the `roots`, of which there is at least one, and then others")
    if any(
        int(entry.split("\t")[1]) >= len(entries.get(TAG_SETS, [])) for entry in entries.get(ANALYSES, [])
    ):
        raise ValueError(f"`{ANALYSES}` names a tag set that is not there")
    return entries


def _some_weight(weights: list[float]) -> list[float]:
    if not any(weights):
        raise ValueError("no member has a weight")
    return weights


Weight = Annotated[float, Field(ge=0, le=1e6)]


class Training(Strict):
    seed: Annotated[int, Field(ge=0)]
    last_epoch: Position | None = None
    metric: Metric = "las"  # which chose the epoch
    data: DataRecord  # without paths


class Description(Strict):
    config: Config
    training: Training
    encoder_revision: str | None = None
    lexicon: Annotated[dict[str, list[str]], AfterValidator(_usable_lexicon)]
    tuned_rows: list[Annotated[int, Field(ge=0, lt=2**31)]]
    seen: Seen


class EnsembleDescription(Strict):
    weights: Annotated[list[Weight], Field(max_length=MAX_MEMBERS), AfterValidator(_some_weight)]


@dataclass(frozen=True)
class StoredModel:
    """A single model whose tensors are in files: in a model folder, or in a sweep's."""

    description: Description
    weights: Path
    vectors: Path

    @classmethod
    def at(cls, folder: Path, description: Description) -> Self:
        return cls(description, folder / WEIGHTS, folder / VECTORS)

    @property
    def folder(self) -> Path:
        return self.weights.parent


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    members: list[StoredModel]
    weights: list[float] | None  # of an ensemble's members

    @classmethod
    def read(cls, path: Path) -> Self:
        if not (file := path / DESCRIPTION).is_file():
            raise InputError(f"{path} is not a model folder: it has no {DESCRIPTION}.")
        if "weights" not in (content := read_content(file)):
            return cls(path, [StoredModel.at(path, checked(Description, content, file))], None)
        weights = checked(EnsembleDescription, content, file).weights
        files = [member_folder(path, index) / DESCRIPTION for index in range(len(weights))]
        if missing := [own for own in files if not own.is_file()]:
            raise InputError(f"{file} lists {len(weights)} members, and {missing[0]} is missing.")
        members = [StoredModel.at(own.parent, checked(Description, read_content(own), own)) for own in files]
        return cls(path, members, weights)

    @property
    def configs(self) -> list[Config]:
        return [member.description.config for member in self.members]

    def to_copy_from(self) -> Self:
        for member in self.members:
            for file in (member.folder / DESCRIPTION, member.weights, member.vectors):
                require_inside(self.path, file)
        require_inside(self.path, self.path / TOKENIZER)
        return self

    @property
    def is_trained(self) -> bool:
        """Whether its weights are whole, and no checkpoint shows that training has further to go."""
        if self.weights:
            return True  # an ensemble is described last
        if not is_intact_file(self.path / WEIGHTS):
            return False
        try:
            with safe_open(self.path / CHECKPOINT, "numpy") as checkpoint:
                history = HISTORY.validate_json(checkpoint.get_tensor("history").tobytes())
        except (FileNotFoundError, SafetensorError, ValidationError):
            return True  # it cannot be trained further
        training = self.members[0].description.training
        return Objective(metric=training.metric).is_finished(history, self.configs[0], training.last_epoch)


def member_folder(folder: Path, index: int) -> Path:
    return folder / "members" / str(index)


def tokenizer_in(folder: Path) -> bytes | None:
    file = require_inside(folder, folder / TOKENIZER)
    return file.read_bytes() if file.is_file() else None
