"""Commands that are declared by their flags. Each hands them to the API function of its name, and prints."""

import inspect
from collections import ChainMap
from collections.abc import Callable
from typing import Any

import arcsweep
from arcsweep.cli import options as o
from arcsweep.cli.summaries import show

Summary = Callable[[dict[str, Any]], str]


class CommonFlags:
    plugins: o.Plugins = None
    as_json: o.Json = False


def command(summary: Summary, **fixed: Any) -> Callable[[type], Callable[..., None]]:
    """For a class whose annotations, and those of its bases, are the flags. Its docstring is the help."""

    def declare(flags: type) -> Callable[..., None]:
        def run(as_json: bool, plugins: None, **given: Any) -> None:
            if given.get("overrides"):
                from parser.config.files import parse_assignments

                given["overrides"] = parse_assignments(given["overrides"])
            given = {name: value for name, value in given.items() if value is not None}
            show(getattr(arcsweep, run.__name__)(**given, **fixed), as_json, summary)

        groups = [*flags.__mro__, CommonFlags]
        hints, defaults = (
            ChainMap(*map(inspect.get_annotations, groups)),
            ChainMap(*map(dict, map(vars, groups))),
        )
        run.__name__, run.__doc__ = flags.__name__.lower(), flags.__doc__
        run.__annotations__ = {name: hints[name] for own in hints.maps for name in own}
        kind, required = inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.empty
        run.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [
                inspect.Parameter(name, kind, default=defaults.get(name, required), annotation=hint)
                for name, hint in run.__annotations__.items()
            ]
        )
        return run

    return declare
