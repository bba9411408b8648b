import re
import shlex

from typer.main import get_command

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
    commands = [command.name for command in app.registered_commands]
    assert [name for name in commands if f"arcsweep {name} " not in page] == []


def test_links_lead_to_files():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_help_groups_the_commands_and_gives_each_an_example_that_it_accepts(cli):
    overview = cli("--help").out
    assert re.findall(r"^  ([a-z]+) ", overview, re.MULTILINE)[:2] == ["download", "auto"]
    assert overview.index("Get a parser:") < overview.index("Write it up:")
    for name, command in get_command(app).commands.items():
        [example] = re.findall(rf"\$ arcsweep {name} (.*)", overview)
        assert f"arcsweep {name} {example}" in cli(name, "--help").out
        command.make_context(name, shlex.split(example.partition(">")[0]))  # raises on a wrong flag
