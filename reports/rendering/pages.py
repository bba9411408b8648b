"""The templates of pages, and telling a page of ours from a file of the user's."""

import hashlib
import re
from collections.abc import Collection
from pathlib import Path

from jinja2 import Environment, FileSystemLoader

from parser.errors import InputError
from parser.storage import free_name
from reports.rendering.files import downloads_of

TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True)
TEMPLATES.globals["downloads"] = downloads_of
SEAL = re.compile(rb"<!-- arcsweep, of ([\w ]+): ([0-9a-f]{64}) -->\n\Z")


def sealed_page(html: str, subjects: Collection[str]) -> str:
    """With a last line that tells what it is of, such as a sweep's id, and whether it has been edited."""
    return f"{html}<!-- arcsweep, of {' '.join(subjects)}: {hashlib.sha256(html.encode()).hexdigest()} -->\n"


def is_replaceable(path: Path, subjects: Collection[str]) -> bool:
    """Whether a page of these subjects may go there, and nothing be lost."""
    if not path.is_file():
        return not path.exists()
    if not (seal := SEAL.search(content := path.read_bytes())):
        return not content
    is_unchanged = hashlib.sha256(content[: seal.start()]).hexdigest() == seal[2].decode()
    return is_unchanged and set(seal[1].decode().split()) <= set(subjects)


def place_for(out: Path | None, default: str, subjects: Collection[str], what: str) -> Path:
    """A place that the user has named must be free. Without one, the page gets a name that is."""
    if out is None:
        return free_name(Path(default), lambda path: is_replaceable(path, subjects))
    if not is_replaceable(out, subjects):
        raise InputError(
            f"{out} already exists, and is not {what} as arcsweep wrote it. "
            "Choose another --out, or delete it."
        )
    return out
