"""Configs 2: no option leans on the schema's default, `frozen_grafting` goes, and exports get a `recipe`."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import yaml

BASIC = Path(__file__).parents[1] / "config" / "shipped" / "basic.yaml"  # which pins format 1's defaults
TRUE = ("true", "t", "yes", "y", "on", "1")
RANKED_BY = re.compile(r"ranked by dev (UAS|CLAS|FULL LAS)")


@cache
def _defaults() -> dict[str, Any]:
    return {key: value for key, value in yaml.safe_load(BASIC.read_bytes()).items() if key != "format"}


def options(stored: dict[str, Any]) -> dict[str, Any]:
    """For the config inside a stored record."""
    return _without_frozen_grafting(_defaults() | stored)


def _without_frozen_grafting(values: dict[str, Any]) -> dict[str, Any]:
    """Over a frozen encoder, `grafting` had no effect unless that option was on."""
    grafts = str(values.pop("frozen_grafting", False)).lower() in TRUE
    if values.get("pretrained_use") == "frozen" and not grafts:
        values["grafting"] = 0.0
    return values


def config(document: dict[str, Any], path: Path) -> None:
    if isinstance(members := document.get("members"), list):
        shared = {key: document[key] for key in ("pretrained_use", "frozen_grafting") if key in document}
        document["members"] = [
            _without_frozen_grafting(shared | own) if isinstance(own, dict) else own for own in members
        ]
        document.pop("frozen_grafting", None)
    else:
        _without_frozen_grafting(document)
    document.setdefault("base", "basic")
    if isinstance(source := document.get("source"), dict):
        seeds = [source["seed"]] if "seed" in source else []
        document["recipe"] = {"search_seeds": seeds + (source.get("confirmation") or {}).get("seeds", [])}
        if metric := RANKED_BY.search(str(source.get("method"))):
            document["recipe"]["metric"] = metric[1].lower().replace(" ", "_")
