"""The list of commands."""

import logging
from collections import Counter
from typing import Annotated, Any

from typer import Exit, Option, Typer
from typer.core import TyperCommand

from arcsweep.cli.concluding_commands import confirm, export, final, report
from arcsweep.cli.folder_commands import clean, status
from arcsweep.cli.parser_commands import compare, download, ensemble, evaluate, explain, parse, train
from arcsweep.cli.sweep_commands import auto, resume, spaces, sweep, ui

log = logging.getLogger("arcsweep")


class Command(TyperCommand):
    """Warns of a flag that is given twice, of which only the last value counts."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for flag, count in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if count > 1 and not flag.multiple:
                log.warning("%s is given %d times, and its last value is used.", flag.opts[0], count)
        return super().parse_args(ctx, args)


app = Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    *(auto, sweep, spaces, resume, status, ui, confirm, report, export, final),
    *(train, ensemble, parse, explain, evaluate, compare, download, clean),
):
    app.command("eval" if command is evaluate else None, cls=Command)(command)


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
