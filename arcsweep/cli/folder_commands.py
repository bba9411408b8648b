"""The commands for stored work, and what they print."""

import shlex
from typing import Annotated, Any

from typer import Argument, Option

import arcsweep
from arcsweep.cli import options as o
from arcsweep.cli.summaries import of_final, show
from arcsweep.cli.sweep_summaries import of_sweep
from reports.text import counted, metric_text, size_text, tags_sentence

Folder = Annotated[str, Argument(metavar="FOLDER", help="A sweep, a model, a `final` folder or a workspace.")]


def status(folder: Folder, as_json: o.Json = False) -> None:
    """Show a sweep's trials, describe a model or a `final` folder, or list a workspace."""
    result = arcsweep.status(folder)
    summaries = {"sweep": of_sweep, "final": _of_final, "model": _of_model, "workspace": _of_workspace}
    show(result, as_json, summaries[result["kind"]])


def clean(
    folder: Folder,
    yes: Annotated[bool, Option("--yes", help="Delete the files. Without it, they are only listed.")] = False,
    as_json: o.Json = False,
) -> None:
    """List the files that finished work no longer needs, and what deleting them would prevent."""
    show(arcsweep.clean(folder, yes=yes), as_json, lambda result: _of_cleaning(result, folder))


def _of_workspace(result: dict[str, Any]) -> str:
    rows = [["folder", "kind", "date", "treebank", "state", "best score", "size"]]
    for entry in result["entries"]:
        about = entry["about"] or {"date": "", "treebanks": []}
        score = "" if entry["score"] is None else f"{entry['score']:.2f} {entry['score_name']}"
        made = [about["date"][:10], ", ".join(about["treebanks"])]
        rows.append([entry["folder"], entry["kind"], *made, entry["state"], score, size_text(entry["bytes"])])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join(lines + [entry["fault"] for entry in result["entries"] if entry["fault"]])


def _of_final(result: dict[str, Any]) -> str:
    lines = _heading(result, "A `final` run" + (f" of {result['name']}" if result["name"] else ""))
    return "\n".join([*lines, "", of_final(result["scores"]) if result["scores"] else "No seed is scored."])


def _of_model(result: dict[str, Any]) -> str:
    lines = _heading(result, f"An ensemble of {result['members']}" if result["members"] > 1 else "A model")
    for split, scores in result["about"]["scores"].items():
        lines.append(f"On {split}: " + ", ".join(f"{metric_text(m)} {s:.2f}" for m, s in scores.items()))
    return "\n".join(
        lines + result["about"]["notes"] + [tags_sentence([result["tags"]])] * bool(result["tags"])
    )


def _heading(result: dict[str, Any], what: str) -> list[str]:
    about = result["about"]
    data = f" on {', '.join(about['treebanks'])}" if about["treebanks"] else ""
    data += f" (UD {about['release']})" if about["release"] else ""
    versions = ", ".join(f"{name} {version}" for name, version in about["versions"].items())
    return [
        f"{what}{data}, from {about['date'][:10]}. "
        f"It is {result['state']}, and takes {size_text(result['bytes'])}.",
        *[f"Command: {about['command']}"] * bool(about["command"]),
        *[f"Versions: {versions}"] * bool(versions),
    ]


def _of_cleaning(result: dict[str, Any], folder: str) -> str:
    lines = []
    for spare in result["spare"]:
        amount = f"{counted(len(spare['files']), 'file')}, {size_text(spare['bytes'])}"
        lines += [
            f"{spare['folder']}: {spare['what']} ({amount})",
            f"  This prevents {spare['prevents'] or 'nothing'}.",
        ]
    lines += [f"Passed over: {reason}" for reason in result["left"].values()]
    if not result["spare"]:
        return "\n".join([*lines, "There is nothing to free."])
    if result["deleted"]:
        return "\n".join([*lines, f"Freed {size_text(result['bytes'])}."])
    command = f"arcsweep clean {shlex.quote(folder)} --yes"
    return "\n".join([*lines, f"Nothing was deleted. To free {size_text(result['bytes'])}: {command}"])
