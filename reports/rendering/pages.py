"""The templates of pages, and telling a page of ours from a file of the user's."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader

from reports.rendering.files import downloads_of

TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True)
TEMPLATES.globals["downloads"] = downloads_of
REPORT_GENERATOR = "arcsweep report"


def is_page(path: Path, generator: str = "arcsweep") -> bool:
    """Whether the file is such a page, or empty, and so may be replaced."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(200)
    return not start or f'<meta name="generator" content="{generator}">'.encode() in start
