"""All that makes a model: its members with their seeds and weights, and the data. `best.yaml` holds one."""

import hashlib
import json
import logging
import math
from collections.abc import Sequence
from itertools import count, islice, zip_longest
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field

from parser.config.documents import beside, read_document, shipped_names, validated
from parser.config.files import FILE_KEYS, SHIPPED, configs_from, current, format_config
from parser.config.schema import Config, Position, Strict
from parser.config.yaml_text import parse_yaml
from parser.data.description import DataRecord
from parser.errors import InputError
from parser.evaluation.objective import Metric, Objective
from parser.model.description import Description, Weight

MEMBER_SEEDS = 1000  # member i of an ensemble with the seed s has the seed s * MEMBER_SEEDS + i

log = logging.getLogger("arcsweep")


class Member(BaseModel, frozen=True):
    config: Config
    seed: int = 0
    last_epoch: Position | None = None  # where it was paused


class Teacher(BaseModel, frozen=True):
    """A model that labels the first so many sentences of the text, for a student to learn from."""

    name: str  # for people to read
    sentences: int
    members: list[Member] = []  # none if it learned from other data, and so cannot be trained again
    weights: list[float] | None = None

    def recipe(self, metric: Metric) -> "Recipe":
        if not self.members:
            raise InputError(
                f"This config learns from a teacher, {self.name}, which was trained on other data. "
                "To repeat it, run `arcsweep distill` with that model."
            )
        return Recipe(members=self.members, weights=self.weights, metric=metric)


class Recipe(BaseModel, frozen=True):
    members: list[Member]  # one, unless it is an ensemble
    weights: list[float] | None = None  # None has them chosen on dev
    metric: Metric = "las"  # which chooses epochs and weights
    data: DataRecord | None = None
    teacher: Teacher | None = None
    tokenizer: bool = False
    search_seeds: list[int] = []  # those that the config was chosen on
    source: dict[str, Any] = {}  # where it came from, for people to read

    @classmethod
    def of(cls, configs: Sequence[Config], **fields: Any) -> Self:
        return cls(members=[Member(config=config) for config in configs], **fields).on_seed(0)

    @classmethod
    def of_model(cls, description: Description) -> Self:
        training = description.training
        member = Member(config=description.config, seed=training.seed, last_epoch=training.last_epoch)
        return cls(members=[member], metric=training.metric, data=training.data)

    @property
    def configs(self) -> list[Config]:
        return [member.config for member in self.members]

    @property
    def seeds(self) -> list[int]:
        return [member.seed for member in self.members]

    @property
    def objective(self) -> Objective:
        return Objective(metric=self.metric)

    def on_seed(self, seed: int) -> Self:
        first = seed * MEMBER_SEEDS if self.members[1:] else seed
        return self._with(seed=range(first, first + len(self.members)))

    def fresh_seeds(self, wanted: int) -> list[int]:
        """The first from 1 on that give no member a seed of the search."""
        used = set(self.search_seeds)
        return list(islice((seed for seed in count(1) if used.isdisjoint(self.on_seed(seed).seeds)), wanted))

    def with_configs(self, configs: list[Config]) -> Self:
        if len(configs) != len(self.members):
            return self.of(configs, **{k: v for k, v in self if k not in ("members", "weights")})
        return self if configs == self.configs else self._chosen_anew()._with(config=configs)

    def with_data(self, data: DataRecord) -> Self:
        parts = self.data.differences(data) if self.data else []
        if parts and self.search_seeds:
            log.info("The data is not that of the search, in its %s.", " and ".join(parts))
        return (self._chosen_anew() if parts else self).model_copy(update={"data": data})

    def resuming(self, begun: Self, folder: Path, may_change: Sequence[str] = ()) -> Self:
        """The recipe that the folder was begun with. This one must have its options, seeds and data."""
        assert self.data and begun.data
        if len(self.members) != len(begun.members):
            raise InputError(f"{folder} was begun with another config. Choose another --out.")
        if "from" in self.data.differences(begun.data):
            raise InputError(f"{folder} can only resume with the --from that it began with, if any.")
        for ours, theirs in zip(self.members, begun.members, strict=True):
            now, then = (own.config.model_dump(mode="json") | {"seed": own.seed} for own in (ours, theirs))
            for key in (key for key in then if now[key] != then[key] and key not in may_change):
                raise InputError(
                    f"{folder} was trained with {key}={then[key]}, and cannot resume with {now[key]}. "
                    "For another config, choose another --out."
                )
        for part in self.data.differences(begun.data):
            if part.startswith("extra"):
                raise InputError(
                    f"{folder} can only resume with the --extra-train that it began with, if any."
                )
            hint = " It began without --keep-overlap." * (self.data.keep_overlap > begun.data.keep_overlap)
            raise InputError(f"{folder} was trained on other {part} data, and cannot resume on this.{hint}")
        data = self.data.model_copy(update={"keep_overlap": begun.data.keep_overlap})
        return begun.with_configs(self.configs).model_copy(update={"data": data, "tokenizer": self.tokenizer})

    def as_yaml(self) -> str:
        written = Written(
            members=[
                WrittenMember(seed=member.seed, weight=weight, last_epoch=member.last_epoch)
                for member, weight in zip_longest(self.members, self.weights or [])
            ],
            options_checksum=_options_checksum(parse_yaml(format_config(self.configs), "the recipe")),
            **{key: value for key, value in self if key in ("metric", "data", "tokenizer", "search_seeds")},
        )
        recipe = written.model_dump(mode="json", exclude_defaults=True, exclude={"data": {"kept_vectors"}})
        recipe |= {"teacher": self.teacher.model_dump(mode="json")} if self.teacher else {}
        return format_config(self.configs, source=self.source, recipe=recipe)

    def _chosen_anew(self) -> Self:
        """Weights and stopping points hold only for the configs and the data that they were found with."""
        return self._with(last_epoch=[None] * len(self.members)).model_copy(update={"weights": None})

    def _with(self, **values: Sequence[Any]) -> Self:
        """Each member gets its own of the values."""
        members = [
            member.model_copy(update={key: own[index] for key, own in values.items()})
            for index, member in enumerate(self.members)
        ]
        return self.model_copy(update={"members": members})


class WrittenMember(Strict):
    seed: Annotated[int, Field(ge=0)]
    weight: Weight | None = None
    last_epoch: Position | None = None


class Written(Strict):
    """What stands under `recipe` in a config file."""

    metric: Metric = "las"
    members: list[WrittenMember] = Field(default_factory=list)
    teacher: Teacher | None = None
    tokenizer: bool = False
    search_seeds: list[int] = Field(default_factory=list)
    data: DataRecord | None = None
    options_checksum: str = ""  # tells whether the file's options have been edited


def load_recipe(name: str | Path) -> Recipe:
    """Of any config. A file without a `recipe` has the data, the metric and the search seeds of its base."""
    stored, path = read_document(name, SHIPPED, "config")
    document = current(stored, path)
    configs, base = configs_from(document, path, str(name)), str(document.get("base", "default"))
    source = document["source"] if isinstance(document.get("source"), dict) else {}
    if "recipe" not in document and base not in shipped_names(SHIPPED):
        inherited = load_recipe(beside(path, base, SHIPPED))
        return inherited.with_configs(configs).model_copy(update={"source": source})
    written = validated(Written, document.get("recipe", {}), f"{name}, recipe")
    recipe = Recipe.of(
        configs, source=source, **{k: v for k, v in written if k in Recipe.model_fields.keys() - {"members"}}
    )
    if len(written.members) != len(configs):
        return recipe
    weights = [member.weight or 0.0 for member in written.members]
    if any(weights) and not math.isclose(total := sum(weights), 1):
        weights = [weight / total for weight in weights]
    recipe = recipe._with(
        **{key: [getattr(own, key) for own in written.members] for key in ("seed", "last_epoch")}
    )
    recipe = recipe.model_copy(update={"weights": weights if any(weights) and configs[1:] else None})
    return recipe if written.options_checksum == _options_checksum(stored) else recipe._chosen_anew()


def _options_checksum(document: dict[str, Any]) -> str:
    """Of the options as they are written, so that a later release finds the same."""
    options = {key: value for key, value in document.items() if key not in FILE_KEYS}
    return hashlib.sha256(json.dumps(options, sort_keys=True, default=str).encode()).hexdigest()[:16]
