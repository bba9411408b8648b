"""Final runs 3: the configs and the data are a recipe, and the record lists the seeds that were asked for."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from parser.migrations.config_2 import options
from parser.migrations.model_3 import data_record

FRACTION = re.compile(r"--train-fraction[ =]([0-9.]+)")


def final(content: dict[str, Any], path: Path) -> None:
    first, tags = content.pop("config"), content.pop("tags", {})
    data = data_record(tags.get("treebank", ""), content.pop("checksums"), content.pop("preparation", {}))
    with suppress(OSError, ValueError, TypeError):  # only the command, if it was kept, has the fraction
        command = json.loads(path.with_name("about.json").read_bytes())["command"]
        data["train_fraction"] = float((FRACTION.findall(command) or [1])[-1])
    content["recipe"] = {
        "members": [{"config": options(config)} for config in content.pop("members", []) or [first]],
        "data": data,
        "source": content.pop("source", {}),
    }
    content["user"] = tags.get("user")
    begun = (folder.name.removeprefix("seed-") for folder in path.parent.glob("seed-*"))
    content["asked_seeds"] = sorted({*map(int, filter(str.isdecimal, begun)), *map(int, content["seeds"])})
