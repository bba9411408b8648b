"""The commands for one parser. Each reads its arguments, calls one function of the API, and prints."""

from typing import Annotated

from typer import Argument, Option

import arcsweep
from arcsweep.cli import options as o
from arcsweep.cli import summaries
from arcsweep.cli.declared import command
from arcsweep.cli.summaries import show
from parser.data.releases import DEFAULT, LATEST


@command(summaries.of_training, progress=True)
class Train(o.DataFlags, o.TrainingFlags):
    """Train one parser, or the members of an ensemble, and keep the best epoch on dev."""

    out: Annotated[str, Option(metavar="MODEL", help="A new folder for the model.")]
    config: Annotated[
        str | None,
        Argument(metavar="[CONFIG]", help="A shipped config or a YAML file; `default` if left out."),
    ] = None
    seed: Annotated[int | None, Option(metavar="N", help="By default 0, or an exported config's own.")] = None
    from_model: Annotated[
        str | None,
        Option("--from", metavar="MODEL", help="Start from this model's weights. It stays as it is."),
    ] = None


@command(summaries.of_ensemble)
class Ensemble:
    """Join models into one that parses by their weighted votes."""

    models: Annotated[list[str], Argument(metavar="MODEL MODEL...", help="Model folders, of any kinds.")]
    out: Annotated[str, Option(metavar="MODEL", help="A new folder for the ensemble.")]
    treebank: Annotated[str | None, Option(metavar="FOLDER", help="Choose the weights on its dev.")] = None
    dev: Annotated[
        str | None, Option(metavar="FILE", help="Choose them on this. By default, on the models' own dev.")
    ] = None
    device: o.Device = "auto"
    threads: o.Threads = 1


def evaluate(
    gold: Annotated[str, Argument(metavar="GOLD", help="CoNLL-U with the right trees.")],
    predicted: Annotated[str, Argument(metavar="PREDICTED", help="CoNLL-U with the same words.")],
    align: Annotated[
        bool, Option("--align", help="Allow another tokenisation, and give all the CoNLL 2018 scores.")
    ] = False,
    report: Annotated[
        str | None, Option(metavar="PAGE", help="Also write a page of confusions and wrong trees.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Score predicted trees and columns, in all and by relation."""
    show(arcsweep.evaluate(gold, predicted, align=align, report=report), as_json, summaries.of_scores)


def compare(
    gold: Annotated[str, Argument(metavar="GOLD", help="CoNLL-U with the right trees.")],
    a: Annotated[str, Argument(metavar="A", help="One parser's predictions, or a `final` folder.")],
    b: Annotated[str, Argument(metavar="B", help="The other's.")],
    as_json: o.Json = False,
) -> None:
    """Test whether two parses, or two `final` runs over all their seeds, differ in LAS."""
    show(arcsweep.compare(gold, a, b), as_json, summaries.of_comparison)


def download(
    name: Annotated[str, Argument(metavar="TREEBANK", help="Such as UD_English-EWT, or `demo`.")],
    release: Annotated[
        str, Option(metavar="X.Y", help=f"The UD release, or latest, which is {LATEST}.")
    ] = DEFAULT,
    out: Annotated[str | None, Option(metavar="FOLDER", help="By default, the treebank's name.")] = None,
    mirror: Annotated[str | None, Option(metavar="URL", help="A server laid out like UD's GitHub.")] = None,
) -> None:
    """Fetch a Universal Dependencies treebank, and print its folder."""
    print(arcsweep.download(name, release=release, out=out, mirror=mirror))


def explain(
    model: o.Model,
    file: Annotated[str, Argument(metavar="FILE", help="CoNLL-U, whose heads are ignored, or plain text.")],
    kind: o.Input = "conllu",
    out: Annotated[str | None, Option(metavar="FILE", help="The page. By default page.html.")] = None,
    sentences: Annotated[int, Option(metavar="N", help="Show the first N sentences.")] = 20,
    pretrained: o.Pretrained = None,
    device: o.Device = "auto",
    plugins: o.Plugins = None,
) -> None:
    """Write a page that steps through parses, with their attention and arc probabilities."""
    page = arcsweep.explain(
        model, file, out=out, sentences=sentences, device=device, pretrained=pretrained, input=kind
    )
    print(f"Wrote {page}")
