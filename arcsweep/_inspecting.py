"""The API for looking at things: search spaces, and a parser's steps."""

import logging
from collections.abc import Mapping
from itertools import islice
from typing import Any

from arcsweep._arguments import Location, name_or_path, optional_path, path, require_at_least
from arcsweep._parsing import load
from parser.data.compression import open_decompressed
from parser.errors import InputError
from parser.storage import write_atomically

MAX_EXPLAINED_WORDS = 200  # the page grows with the square of a sentence's length
MAX_DRAWS = 1000

log = logging.getLogger("arcsweep")


def spaces(
    space: Location | None = None,
    *,
    base: Location | None = None,
    overrides: Mapping[str, Any] | None = None,
    strategy: str | None = None,
    draws: int = 5,
    seed: int = 0,
) -> dict[str, Any]:
    """What `arcsweep spaces --json` prints: under `spaces`, the one named or else all that are shipped."""
    from parser.config.documents import shipped_names
    from search_spaces.files import load_plan
    from search_spaces.includes import SHIPPED
    from search_spaces.overview import overview

    require_at_least(0, draws=draws, seed=seed)
    if draws > MAX_DRAWS:
        raise InputError(f"--draws is {draws}, but must be at most {MAX_DRAWS}.")
    found = []
    for name in shipped_names(SHIPPED) if space is None else [name_or_path(space)]:
        config = None if base is None else name_or_path(base)
        plan = load_plan(name, config, overrides or {}, with_vectors=None, strategy=strategy)
        found.append(overview(str(name), plan, 0 if space is None else draws, seed).model_dump(mode="json"))
    return {"spaces": found}


def explain(
    model: Location,
    source: Location,
    *,
    out: Location | None = None,
    sentences: int = 20,
    device: str = "auto",
    pretrained: Location | None = None,
    input: str = "conllu",
) -> str:
    """Write a page that steps through the parses of a file's first sentences, and return its path."""
    require_at_least(1, sentences=sentences)
    from parser.devices import cpu_threads
    from parser.model.inspection import beginnings, trace
    from reports.attention.steps import steps_page
    from reports.rendering.pages import place_for, sealed_page

    page = place_for(optional_path(out), "page.html", ["steps"], "a page of `explain`")
    with open_decompressed(path(source)) as stream:
        parser = load(model, device=device, pretrained=pretrained)
        chosen = list(islice(filter(len, parser._sentences(stream, str(source), input)), sentences + 1))
    if not chosen:
        raise InputError(f"{source} holds no sentences.")
    if chosen[sentences:]:
        log.info("The page shows the first %d sentences. For more, use --sentences.", sentences)
    for sentence in chosen[:sentences]:
        if len(sentence) > MAX_EXPLAINED_WORDS:
            raise InputError(
                f"{sentence.location()}: the sentence has {len(sentence)} words, "
                f"and a page shows at most {MAX_EXPLAINED_WORDS}."
            )
    with cpu_threads(1):
        traced = trace(parser._model, *beginnings(parser._model, chosen[:sentences], MAX_EXPLAINED_WORDS))
    html = steps_page(traced, f"{path(model).resolve().name} on {path(source).name}")
    write_atomically(page, sealed_page(html, ["steps"]))
    return str(page)
