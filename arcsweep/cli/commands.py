"""The list of commands."""

from typing import Annotated

from typer import Exit, Option, Typer

from arcsweep.cli.concluding_commands import confirm, export, final, report
from arcsweep.cli.parser_commands import compare, download, evaluate, explain, parse, train
from arcsweep.cli.sweep_commands import resume, spaces, status, sweep, ui

app = Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    *(sweep, spaces, resume, status, ui, confirm, report, export, final),
    *(train, parse, explain, evaluate, compare, download),
):
    app.command("eval" if command is evaluate else None)(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("arcsweep"))
        raise Exit


@app.callback()
def program(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Hyperparameter search for neural transition-based dependency parsers."""
