"""Parsing many files. Their sentences share batches, so that small files are as quick as one large one."""

import logging
import multiprocessing
import os
import re
import shutil
import signal
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from pydantic import BaseModel

from arcsweep._parsing import Parser
from parser.data.compression import open_decompressed, plain_name
from parser.data.conllu.sentences import Sentence, blocks_of
from parser.errors import InputError, RunError
from parser.records import read_record, write_record
from parser.storage import locked, replacing, require_unused

if TYPE_CHECKING:
    from parser.model.predictor import Request

SETTINGS = ".arcsweep-parse.json"
SHARE_BYTES = 100_000  # of input, that a process takes at a time
SENTENCE_ID, NEW_DOCUMENT = re.compile(r"#\s*sent_id\s*=\s*(.*)"), re.compile(r"#\s*newdoc\b")

log = logging.getLogger("arcsweep")


class Settings(BaseModel):
    """What the files of an output folder were parsed with."""

    model: str
    options: str


class Document(NamedTuple):
    file: Path
    out: Path  # inside the output folder

    @property
    def id(self) -> str:
        """A sentence's id may hold no space and no slash."""
        return re.sub(r"[\s/\ud800-\udfff]+", "_", self.out.with_suffix("").as_posix())


def documents_in(places: Sequence[Path], kind: str, out: Path | None) -> list[Document]:
    """Of a folder, all files but the hidden ones and the output. As CoNLL-U, only those that are named so."""
    found: dict[str, Document] = {}
    for place in places:
        inside = [path for path in sorted(place.rglob("*")) if path.is_file()]
        names = [
            path.relative_to(place)
            for path in inside
            if not (out and path.resolve().is_relative_to(out.resolve()))
        ]
        names = [name for name in names if not any(part.startswith(".") for part in name.parts)]
        names = [name for name in names if kind != "conllu" or plain_name(name).suffix.startswith(".conll")]
        if place.is_dir() and not names:
            advice = " whose name ends in .conllu. For plain text, give --input text" * (kind == "conllu")
            raise InputError(
                f"{place} holds no file{advice}." if out != place else "--out is the input. Choose another."
            )
        prefix = Path(place.resolve().name if places[1:] else "")
        for file, name in [(place / own, prefix / own) for own in names] or [(place, Path(place.name))]:
            document = Document(file, plain_name(name).with_suffix(".conllu"))
            if (other := found.setdefault(document.id, document)).file.resolve() != file.resolve():
                raise InputError(
                    f"{other.file} and {file} would both be the document {document.id}. "
                    "Rename one, or name their folders."
                )
    return list(found.values())


class BadFileError(Exception):
    pass


Opener = Callable[[Document], AbstractContextManager[BinaryIO]]


@dataclass(frozen=True)
class Documents:
    """Each method returns the faults of the files that it could not parse, of which it writes nothing."""

    parser: Parser
    kind: str
    request: "Request"

    def into_stream(self, documents: list[Document], out: BinaryIO) -> list[str]:
        @contextmanager
        def whole(document: Document) -> Iterator[BinaryIO]:
            with tempfile.SpooledTemporaryFile(2**24) as held:
                yield held  # type: ignore[misc]
                held.seek(0)
                shutil.copyfileobj(held, out)
            out.flush()

        return self._parse(documents, whole, self.parser._threads)

    def into_folder(self, documents: list[Document], folder: Path, settings: Settings) -> list[str]:
        """A file that is there stays, so a stopped run goes on, and no correction by hand is lost."""
        if not (folder / SETTINGS).exists():
            require_unused(folder, "Choose another --out.")
        with locked(folder):
            if not (folder / SETTINGS).exists():
                write_record(folder / SETTINGS, settings)
            if read_record(Settings, folder / SETTINGS) != settings:
                raise InputError(
                    f"{folder} was parsed with another model or other flags. Choose another --out."
                )
            left = [own for own in documents if not (folder / own.out).exists()]
            _tell_of_earlier([own for own in documents if (folder / own.out).exists()], folder)
            shares = _shares(left)
            if (
                self.parser._threads > 1
                and shares[1:]
                and self.parser._device.type == "cpu"
                and "fork" in multiprocessing.get_all_start_methods()
            ):
                return self._on_several_cores(shares, folder)
            return self._parse(left, lambda own: replacing(folder / own.out), self.parser._threads)

    def _on_several_cores(self, shares: list[list[Document]], folder: Path) -> list[str]:
        """Forked processes share the loaded model."""
        context, count = multiprocessing.get_context("fork"), min(self.parser._threads, len(shares))
        pool = ProcessPoolExecutor(count, context, _begin_process, (self, folder))
        before = set(multiprocessing.active_children())
        try:
            return [fault for own in pool.map(_parse_share, shares) for fault in own]
        except BrokenProcessPool:
            raise RunError(
                "A parsing process died, as from a lack of memory. Repeat the command to go on."
            ) from None
        finally:
            for process in set(multiprocessing.active_children()) - before:
                process.terminate()
            pool.shutdown(cancel_futures=True)

    def _parse(self, documents: list[Document], opened: Opener, threads: int) -> list[str]:
        from parser.devices import cpu_threads

        faults: dict[Document, str] = {}
        owners = deque[Document]()  # of the sentences that are being parsed

        def sentences() -> Iterator[Sentence]:
            for document in documents:
                owners.append(document)
                yield Sentence(str(document.file), 0)  # so that an empty file has a turn too
                try:
                    for sentence in self._read(document):
                        owners.append(document)
                        yield sentence
                except (InputError, OSError) as error:
                    faults[document] = (
                        f"{document.file}: {error.strerror}." if isinstance(error, OSError) else str(error)
                    )

        with cpu_threads(threads):
            for document, own in groupby(
                self.parser._model.parse(sentences(), self.request), lambda _: owners.popleft()
            ):
                with suppress(BadFileError), opened(document) as out:
                    out.writelines(block.encode() for block in blocks_of(s for s in own if s.lines))
                    if document in faults:
                        raise BadFileError
        return list(faults.values())

    def _read(self, document: Document) -> Iterator[Sentence]:
        with open_decompressed(document.file) as stream:
            sentences = self.parser._sentences(stream, str(document.file), self.kind)
            yield from _as_document(self.parser._checked(sentences, self.request), document.id)


def _as_document(sentences: Iterable[Sentence], name: str) -> Iterator[Sentence]:
    """With `# newdoc`, and with the document's name before each id that does not begin with it already."""
    number = 0
    for sentence in sentences:
        if not len(sentence):
            yield sentence
            continue
        number, start = (
            number + 1,
            next(i for i, line in enumerate(sentence.lines) if not line.startswith("#")),
        )
        comments = sentence.lines[:start]
        if not any(map(SENTENCE_ID.match, comments)):
            comments.append(f"# sent_id = {number}")
        for index, found in enumerate(map(SENTENCE_ID.match, comments)):
            if found and not re.match(rf"{re.escape(name)}[-_:.]", found[1]):
                comments[index] = f"# sent_id = {name}-{found[1]}"
        if number == 1 and not any(map(NEW_DOCUMENT.match, comments)):
            comments.insert(int("global.columns" in comments[0]), f"# newdoc id = {name}")
        added = len(comments) - start
        lines, rows = comments + sentence.lines[start:], [row + added for row in sentence.word_lines]
        yield replace(sentence, lines=lines, word_lines=rows, first_line=sentence.first_line - added)


def _size(document: Document) -> int:
    return document.file.stat().st_size if document.file.exists() else 0


def _shares(documents: list[Document]) -> list[list[Document]]:
    shares: list[list[Document]] = []
    size = SHARE_BYTES
    for document in documents:
        if size >= SHARE_BYTES:
            shares, size = [*shares, []], 0
        shares[-1].append(document)
        size += _size(document)
    return shares


def _tell_of_earlier(done: list[Document], folder: Path) -> None:
    if done:
        log.info("Files that are parsed already, and stay as they are: %d.", len(done))
    for own in done:
        if own.file.exists() and own.file.stat().st_mtime > (folder / own.out).stat().st_mtime:
            log.warning("%s has changed since. To parse it again, delete %s.", own.file, folder / own.out)


_work: tuple[Documents, Path]  # of a forked process


def _begin_process(documents: Documents, folder: Path) -> None:
    global _work
    _work = documents, folder
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the first process ends the others
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """Or after a `kill -9` it would hold the folder's lock for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _parse_share(share: list[Document]) -> list[str]:
    documents, folder = _work
    return documents._parse(share, lambda own: replacing(folder / own.out), 1)
