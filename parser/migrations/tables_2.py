"""Lists of tables 2: the list says which sweep or `final` runs the tables are of."""

from pathlib import Path
from typing import Any


def table_files(content: dict[str, Any], path: Path) -> None:
    content["subjects"] = ["unknown"]  # so that they count as another's, and are not replaced
