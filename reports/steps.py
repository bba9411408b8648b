"""One self-contained page that steps through traced parses."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

WEIGHTS, PICTURE, PAGE = "attention/weights.json", "attention/picture.png", "attention/steps.html"
TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True)


def steps_page(trace: dict[str, Any], title: str) -> str:
    return TEMPLATES.get_template("steps.html").render(trace=trace, title=title)


def is_page(path: Path, generator: str = "arcsweep") -> bool:
    """Whether the file is such a page, or empty, and so may be replaced."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(200)
    return not start or f'<meta name="generator" content="{generator}">'.encode() in start
