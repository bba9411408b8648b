"""Sweeps 5: a record for each treebank, the command that began the sweep, and no `frozen_grafting`."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from parser.migrations.config_2 import options
from parser.migrations.model_3 import MEMBER_SEEDS, data_record

GONE = "frozen_grafting"
MODEL_FILES = ["*.safetensors", "model.json", "about.json", "tokenizer.udpipe"]
MLFLOW_FILES = ["MLmodel", "conda.yaml", "python_env.yaml", "requirements.txt"]
SECTIONS = 11  # the comment lines in the export of a single config


def definition(content: dict[str, Any], path: Path) -> None:
    first = {key: content.pop(key, None) for key in ("treebank", "checksums", "kept_vectors")}
    preparation, fraction = content.pop("preparation", {}), content.pop("train_fraction")
    content["treebanks"] = [
        data_record(own["treebank"], own["checksums"], preparation)
        | {"kept_vectors": own["kept_vectors"], "train_fraction": fraction}
        for own in [first, *content.pop("others", [])]
    ]
    parameters = content["space"]["parameters"]
    if gone := parameters.pop(GONE, None):
        chances = dict.fromkeys(content["base"]["grafting"] * grafts for grafts in gone["choices"])
        parameters.setdefault("grafting", {"choices": list(chances)})
    for parameter in parameters.values():
        parameter.get("when", {}).pop(GONE, None)
    (content.get("origin") or {}).get("changes", {}).pop(GONE, None)
    content["base"] = options(content["base"])
    content["command"] = "auto" if content["space"].get("fit_epochs") else "sweep"


def trial(content: dict[str, Any], path: Path) -> None:
    content["config"] = options(content["config"])
    if content["params"].pop(GONE, None) is not None:
        content["params"]["grafting"] = content["config"]["grafting"]
    if content.get("member") is not None:
        content["ensemble_seed"] = content["seed"] // MEMBER_SEEDS
    if (content.get("repeats") or 0) < 0:  # a rival, which its label now tells
        content["repeats"] = None


def confirmation(content: dict[str, Any], path: Path) -> None:
    for candidate in content["candidates"]:
        candidate.setdefault("search_score", candidate.get("search_las"))


def ensemble(content: dict[str, Any], path: Path) -> None:
    content["score"] = content.get("score") or content["las"]


def warm_start(content: dict[str, Any], path: Path) -> None:
    content["widened"] = [key for key in content["widened"] if key != GONE]
    for earlier in content["trials"]:
        earlier["params"].pop(GONE, None)


def result_files(content: dict[str, Any], path: Path) -> None:
    """The result of `auto` had no list of its files. Those that show no sign of editing count as ours."""
    model, config = path.with_name("model"), path.with_name("best.yaml")
    files = [file for pattern in MODEL_FILES + MLFLOW_FILES for file in model.rglob(pattern)]
    with suppress(OSError, ValueError, LookupError, TypeError, yaml.YAMLError):
        files += [config] * _is_export_of(config.read_text("utf-8"), model)
    content["subjects"] = [content.pop("sweep")]
    content["files"] = [
        f"{file.relative_to(path.parent).as_posix()} {hashlib.sha256(file.read_bytes()).hexdigest()}"
        for file in files
    ]


def _is_export_of(text: str, model: Path) -> bool:
    document = yaml.safe_load(text)
    if "members" in document:
        folders = [model / "members" / str(index) for index in range(len(document["members"]))]
        has_notes = text != yaml.safe_dump(document, sort_keys=False, allow_unicode=True)
    else:
        folders, has_notes = [model], f"\n{text}".count("\n#") != SECTIONS
    exported = document.get("members", [{k: v for k, v in document.items() if k not in ("format", "source")}])
    return not has_notes and exported == [
        json.loads((f / "model.json").read_bytes())["config"] for f in folders
    ]
