"""Test uses 3: each use names its training data, which earlier ones did not."""

from pathlib import Path
from typing import Any

from parser.migrations.config_2 import options


def uses(content: dict[str, Any], path: Path) -> None:
    content["test_sets"] = {
        test: [
            {"config": config if "members" in config else options(config), "data": ""} for config in configs
        ]
        for test, configs in content["test_sets"].items()
    }
