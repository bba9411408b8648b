"""The commands that apply a model to CoNLL-U or plain text."""

import sys
from typing import Annotated

from typer import Argument, Option

import arcsweep
from arcsweep.cli import options as o


def parse(
    model: o.Model,
    files: Annotated[
        list[str] | None,
        Argument(metavar="[FILE|FOLDER]...", help="The input. By default, and for -, standard input."),
    ] = None,
    out: Annotated[
        str | None, Option(metavar="FOLDER", help="Write a file there for each. Repeat the command to go on.")
    ] = None,
    kind: o.Input = "conllu",
    fill: Annotated[
        str | None,
        Option(
            metavar="COLUMNS",
            help="Also write upos,xpos,feats,lemma, or all, as for plain text.",
        ),
    ] = None,
    keep_annotated: Annotated[
        bool, Option("--keep-annotated", help="Keep the heads, relations and tags that are filled in.")
    ] = False,
    beam: Annotated[
        int | None, Option(metavar="N", help="The beam's width, in place of the model's.")
    ] = None,
    confidence: Annotated[
        bool, Option("--confidence", help="Add to MISC the chance that head and relation are both right.")
    ] = False,
    pretrained: o.Pretrained = None,
    device: o.Device = "auto",
    threads: o.Threads = 1,
    plugins: o.Plugins = None,
) -> None:
    """Parse CoNLL-U or plain text, and write CoNLL-U to standard output or a folder."""
    files = files or ["-"]
    if "-" in files and (out or files[1:]):
        raise arcsweep.InputError("Standard input goes alone, and to standard output. Name files or folders.")
    source = sys.stdin.buffer if files == ["-"] else files if out or files[1:] else files[0]
    arcsweep.parse(
        model,
        source,
        out or sys.stdout.buffer,
        device=device,
        threads=threads,
        beam=beam,
        pretrained=pretrained,
        confidence=confidence,
        input=kind,
        fill=fill,
        keep_annotated=keep_annotated,
    )


def serve(
    models: Annotated[
        list[str], Argument(metavar="MODEL...", help="Model folders. The first is the default.")
    ],
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. 0.0.0.0 is open to all.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="With 0, any free one.")] = 8001,
    device: o.Device = "auto",
    threads: o.Threads = 1,
    plugins: o.Plugins = None,
) -> None:
    """Serve models over UDPipe's REST protocol, with a page to try them on."""
    arcsweep.serve(models, host=host, port=port, device=device, threads=threads)
