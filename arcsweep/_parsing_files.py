"""The API for parsing files: one stream, or many files with one loaded model."""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from arcsweep._arguments import Location, path
from arcsweep._documents import Documents, Settings, documents_in
from arcsweep._parsing import Fill, Parser, load
from parser.data.compression import open_decompressed
from parser.errors import InputError
from parser.model.description import ModelFolder
from parser.storage import replacing

MOST_NAMED = 10  # of the files that could not be parsed

log = logging.getLogger("arcsweep")


def parse(
    model: Location,
    source: Location | Sequence[Location] | BinaryIO,
    out: Location | BinaryIO,
    *,
    device: str = "auto",
    threads: int = 1,
    beam: int | None = None,
    pretrained: Location | None = None,
    confidence: bool = False,
    input: str = "conllu",
    fill: Fill = None,
    keep_annotated: bool = False,
) -> None:
    """Stream CoNLL-U with predicted trees. `source` and `out` are each a path or a binary stream.

    `source` may also be a folder, or a list of files and folders. A path as `out` is then a folder.
    """
    is_one = not isinstance(source, list | tuple) and not (
        isinstance(source, str | PathLike) and path(source).is_dir()
    )
    with ExitStack() as files:
        folder = path(out) if isinstance(out, str | PathLike) and not is_one else None
        if not is_one:
            places = [path(own) for own in (source if isinstance(source, list | tuple) else [source])]  # type: ignore[arg-type]
            documents = documents_in(places, input, folder)
        elif isinstance(source, str | PathLike):
            name, stream = str(path(source)), files.enter_context(open_decompressed(path(source)))
        else:
            name, stream = str(getattr(source, "name", "the input")), source  # type: ignore[assignment]
        parser = load(model, device=device, threads=threads, beam=beam, pretrained=pretrained)
        request = parser._request(confidence, fill, keep_annotated)
        parser._require_input(input)
        if is_one:
            return parser._stream(stream, name, _opened(out, name, files), input, request)
        work = Documents(parser, input, request if input == "conllu" else parser._for_plain_text(request))
        if folder is None:
            faults = work.into_stream(documents, out)  # type: ignore[arg-type]
        else:
            options = [input, beam, confidence, sorted(request.fill), keep_annotated]
            faults = work.into_folder(
                documents, folder, Settings(model=_checksum(parser), options=ascii(options))
            )
    if faults:
        said = "".join(f"\n  {fault}" for fault in faults[:MOST_NAMED]) + "\n  ..." * bool(
            faults[MOST_NAMED:]
        )
        raise InputError(
            f"{len(faults)} of {len(documents)} files could not be parsed. The others are done.{said}"
        )


def _opened(out: Location | BinaryIO, source: str, files: ExitStack) -> BinaryIO:
    if not isinstance(out, str | PathLike):
        return out
    if (target := path(out).resolve()) == path(source).resolve():
        raise InputError(f"{out} is the input, whose trees would be lost. Choose another `out`.")
    is_device = target.exists() and not target.is_file()
    return files.enter_context(target.open("wb") if is_device else replacing(target))


def _checksum(parser: Parser) -> str:
    """The header of each file of weights has a checksum of the whole."""
    stored = ModelFolder.read(parser._folder)
    digest = hashlib.sha256(ascii(stored.weights).encode())
    for member in stored.members:
        with Path(member.weights).open("rb") as file:
            digest.update(file.read(2**20))
    return digest.hexdigest()[:16]
