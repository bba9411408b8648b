"""The command that applies a model to CoNLL-U or plain text."""

import sys
from typing import Annotated

from typer import Argument, Option

import arcsweep
from arcsweep.cli import options as o


def parse(
    model: o.Model,
    file: Annotated[str, Argument(metavar="[FILE]", help="The input; - is standard input.")] = "-",
    kind: Annotated[
        str,
        Option(
            "--input",
            metavar="KIND",
            help="conllu; running text; sentences, one a line; or such lines with spaces between all words.",
        ),
    ] = "conllu",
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
    fast_encoder: Annotated[
        bool, Option("--fast-encoder", help="Run a pretrained encoder in 16-bit integers.")
    ] = False,
    device: o.Device = "auto",
    threads: o.Threads = 1,
    plugins: o.Plugins = None,
) -> None:
    """Parse CoNLL-U or plain text, and write CoNLL-U to standard output."""
    source = sys.stdin.buffer if file == "-" else file
    arcsweep.parse(
        model,
        source,
        sys.stdout.buffer,
        device=device,
        threads=threads,
        beam=beam,
        pretrained=pretrained,
        fast_encoder=fast_encoder,
        confidence=confidence,
        input=kind,
        fill=fill,
        keep_annotated=keep_annotated,
    )
