"""The list of commands."""

from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any

from typer import Exit, Option, Typer
from typer.core import TyperCommand, TyperGroup

from arcsweep.cli.concluding_commands import Confirm, Final, export, report
from arcsweep.cli.folder_commands import clean, status
from arcsweep.cli.parse_command import parse, serve
from arcsweep.cli.parser_commands import Ensemble, Train, compare, download, evaluate, explain
from arcsweep.cli.sweep_commands import Auto, Distill, Resume, Spaces, Sweep, ui
from parser.errors import InputError

# In the order of use, each with the arguments of its example
GROUPS: dict[str, dict[Callable[..., Any], str]] = {
    "Get a parser": {
        download: "UD_Tamil-TTB",
        Auto: "--treebank UD_Tamil-TTB --name tamil --time-budget 10m",
        Train: "accurate --treebank UD_Tamil-TTB --out model",
        Ensemble: "first second --out joined",
        Distill: "model --treebank UD_Tamil-TTB --text tamil.txt --out fast",
    },
    "Use it": {
        parse: "model sentences.conllu > parsed.conllu",
        serve: "model",
        evaluate: "gold.conllu parsed.conllu",
        explain: "model sentences.conllu --out page.html",
    },
    "Run an experiment": {
        Spaces: "quick",
        Sweep: "quick --treebank UD_Tamil-TTB --name quick --trials 12",
        Resume: "runs/quick --trials 20",
        ui: "runs/quick",
        Confirm: "runs/quick --rival accurate",
        export: "runs/quick --out best.yaml",
    },
    "Write it up": {
        Final: "best.yaml --treebank UD_Tamil-TTB --out runs/tuned",
        compare: "test.conllu runs/baseline runs/tuned",
        report: "runs/baseline runs/tuned --tables tables",
    },
    "Look after stored work": {status: "runs", clean: "runs --yes"},
}


def name_of(command: Callable[..., Any]) -> str:
    return "eval" if command is evaluate else command.__name__


class Program(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, group in GROUPS.items():
            with formatter.section(title):
                for command in (self.commands[name_of(each)] for each in group):
                    formatter.write_dl([(f"{command.name:8}", command.help)])
                    formatter.write(f"{'':12}$ {command.epilog}\n")


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuses a flag of one value that is given twice, since only the last would count."""
        for flag, count in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if count > 1 and not (flag.multiple or getattr(flag, "is_flag", False)):
                raise InputError(f"{flag.opts[0]} is given {count} times, and takes one value here.")
        return super().parse_args(ctx, args)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        formatter.write(f"\nExample:\n  {self.epilog}\n")


app = Typer(
    cls=Program,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in GROUPS.values():
    for command, arguments in group.items():
        app.command(name_of(command), cls=Command, epilog=f"arcsweep {name_of(command)} {arguments}")(command)


def _show_version(asked: bool) -> None:
    if asked:
        from arcsweep._distribution import installed

        print(installed().version)
        raise Exit


@app.callback()
def program(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Hyperparameter search for neural transition-based dependency parsers."""
