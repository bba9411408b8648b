"""The API for a model as a spaCy pipeline."""

import logging
from typing import Any

from arcsweep._arguments import Location, path
from parser.errors import InputError
from parser.text.training import TOKENIZER

log = logging.getLogger("arcsweep")


def load_spacy(model: Location, *, device: str = "auto", threads: int = 1) -> Any:
    """A spaCy `Language` that tokenises, tags and parses with the model. `doc.text` is the input."""
    try:
        import spacy
    except ImportError:
        raise InputError("`load_spacy` needs spaCy: pip install spacy") from None
    from arcsweep._spacy import NAME, TOKENIZER_NAME

    folder = str(path(model).absolute())
    if (path(model) / TOKENIZER).exists():
        nlp = spacy.blank(
            "xx", config={"nlp": {"tokenizer": {"@tokenizers": TOKENIZER_NAME, "model": folder}}}
        )
    else:
        nlp = spacy.blank("xx")
        nlp.add_pipe("sentencizer")
    nlp.add_pipe(NAME, config={"model": folder, "device": device, "threads": threads})
    if nlp.has_pipe("sentencizer"):
        log.warning("%s has no tokeniser, so spaCy's own rules find the words and the sentences.", model)
    return nlp
