"""One self-contained page that steps through traced parses."""

from collections.abc import Mapping
from typing import Any

from reports.rendering.pages import TEMPLATES

WEIGHTS, PICTURE, PAGE = "attention/weights.json", "attention/picture.png", "attention/steps.html"


def steps_page(trace: Mapping[str, Any], title: str) -> str:
    return TEMPLATES.get_template("steps.html").render(trace=trace, title=title)
