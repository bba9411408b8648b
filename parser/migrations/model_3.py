"""Models 3: a record of the data in place of `preparation`, and hashes of the sentences that were seen."""

from pathlib import Path
from typing import Any

from parser.migrations.config_2 import options

MEMBER_SEEDS = 1000


def data_record(name: str, checksums: dict[str, str], preparation: dict[str, bool]) -> dict[str, Any]:
    """Each earlier rule that the weights or the split depend on becomes a field. All overlap was kept."""
    fixed: dict[str, list[str]] = {} if preparation.get("learned_roots") else {"roots": ["root"]}
    if not preparation.get("filled_columns"):
        fixed |= {"tag_sets": [], "analyses": [], "lemma_rules": []}
    return {
        "name": name,
        "checksums": checksums,
        "keep_overlap": True,
        "group_copies": preparation.get("grouped_repeats", False),
        "leading_spaces": preparation.get("leading_spaces", False),
        "fixed_entries": fixed,
    }


def description(content: dict[str, Any], path: Path) -> None:
    trained = content.pop("training")
    if "weights" not in content:
        data = data_record("", trained["checksums"], content.pop("preparation", {}))
        content["training"] = {"seed": trained["seed"], "data": data}
        content["config"] = options(content["config"])
        content["seen"] = {"complete": False}


def training(content: dict[str, Any], path: Path) -> None:
    """The record of an ensemble that `train` began is now its recipe."""
    numbered = enumerate(content["members"], content.pop("seed") * MEMBER_SEEDS)
    content["members"] = [{"config": options(config), "seed": seed} for seed, config in numbered]
    content["data"] = data_record("", content.pop("checksums"), content.pop("preparation"))
