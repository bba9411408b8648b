import re

import arcsweep
from arcsweep.cli.commands import app
from parser.config.reference import reference_page
from tests.support import ROOT

PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]


def text_of(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def test_the_options_page_is_what_the_schema_generates():
    assert text_of("options.md") == reference_page() + "\n"


def test_every_command_and_public_name_is_documented():
    page = text_of("commands.md")
    assert [name for name in arcsweep.__all__ if f"`{name}" not in page] == []
    commands = [command.name or command.callback.__name__ for command in app.registered_commands]
    assert [name for name in commands if f"arcsweep {name} " not in page] == []


def test_links_lead_to_files():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
