import re
import shlex

from typer.main import get_command

import arcsweep
from arcsweep.cli.commands import app
from parser.config.reference import reference_page
from tests.support import ROOT

PAGES = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]


def text_of(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def test_the_options_page_is_what_the_schema_generates():
    assert text_of("options.md") == reference_page() + "\n"


def test_every_command_and_public_name_is_documented():
    page = text_of("commands.md")
    assert [name for name in arcsweep.__all__ if f"`{name}" not in page] == []
    commands = [command.name for command in app.registered_commands]
    assert [name for name in commands if f"`{name}`" not in page] == []


def test_links_lead_to_files_and_headings():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
                assert anchor in anchors, f"{page.name}: {file}#{anchor}"


def test_the_readme_lists_every_page():
    index = PAGES[0].read_text(encoding="utf-8").partition("## Documentation")[2]
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in index] == []


def test_help_groups_the_commands_and_gives_each_an_example_that_it_accepts(cli):
    overview = cli("--help").out
    assert re.findall(r"^  ([a-z]+) ", overview, re.MULTILINE)[:2] == ["download", "auto"]
    assert overview.index("Get a parser:") < overview.index("Write it up:")
    for name, command in get_command(app).commands.items():
        [example] = re.findall(rf"\$ arcsweep {name} (.*)", overview)
        assert f"arcsweep {name} {example}" in cli(name, "--help").out
        command.make_context(name, shlex.split(example.partition(">")[0]))  # raises on a wrong flag
