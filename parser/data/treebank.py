"""Finding a treebank's files, and reading them."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from parser.data.compression import plain_name
from parser.data.conllu.reading import read_trees, sentences_of, trees_of
from parser.data.conllu.sentences import Sentence, format_sentences
from parser.data.credits import Credit, licence_in
from parser.data.demo import demo_lines
from parser.errors import InputError

DEMO = "demo"
PATTERNS = {"train": "*-ud-train*.conllu", "dev": "*-ud-dev.conllu", "test": "*-ud-test.conllu"}
RELEASE_NOTE, RELEASE_FOLDER = ".release", re.compile(r"ud-(?:treebanks-v)?(\d+\.\d+)")


@dataclass(frozen=True)
class Treebank:
    """Where the data is: a folder in UD's layout or `demo`, and files that stand in for its splits."""

    location: str | Path | None = None
    train: Path | tuple[Path, ...] | None = None
    dev: Path | None = None
    test: Path | None = None
    partial: bool = False  # train and dev may have unfinished annotation

    def __post_init__(self) -> None:
        if self.location is None and not self.train:
            raise InputError("Give --treebank FOLDER, --treebank demo, or --train FILE.")
        if self.location not in (None, DEMO) and not Path(self.location or "").is_dir():
            raise InputError(f"{self.location} is not a folder. To name files, use --train and --dev.")

    @property
    def name(self) -> str:
        if self.location is not None:
            return Path(self.location).resolve().name
        return "+".join(plain_name(path).stem for path in self.files("train"))

    @property
    def release(self) -> str | None:
        """Of UD: as `download` has noted it, or as the name of the folder around the treebank gives it."""
        if self.location in (None, DEMO) or self.train or self.dev or self.test:
            return None
        return _release_of(Path(self.location or "").resolve())

    def files(self, split: str) -> list[Path]:
        if named := getattr(self, split):
            return list(named) if isinstance(named, tuple) else [named]
        if self.location is None or self.location == DEMO:
            return []
        by_name: dict[Path, Path] = {}  # a file goes before its compressed copy
        for path in sorted(Path(self.location).glob(f"{PATTERNS[split]}*")):
            if plain_name(path).match(PATTERNS[split]) and not path.name.startswith("."):
                by_name.setdefault(plain_name(path), path)
        found = list(by_name.values())
        if len({path.name.rpartition("-ud-")[0] for path in found}) > 1:
            raise InputError(
                f"{self.location} holds {split} files of several treebanks "
                f"({', '.join(path.name for path in found)}). Name one with --{split}."
            )
        return found

    def read(self, split: str) -> list[Sentence]:
        if files := self.files(split):
            return [
                tree for path in files for tree in read_trees(path, partial=self.partial and split != "test")
            ]
        if self.location == DEMO:
            source = f"the synthetic demo treebank ({split})"
            return trees_of(sentences_of(demo_lines(split), source), source)
        where = f"{self.location} has no {PATTERNS[split]}" if self.location else f"There is no {split} file"
        raise InputError(f"{where}. Name one with --{split}.")

    def has(self, split: str) -> bool:
        return self.location == DEMO or bool(self.files(split))


def credit_for(name: str, files: Sequence[Path]) -> Credit:
    """Only files that UD has named are taken to belong with the README beside them."""
    folders = {file.resolve().parent if "-ud-" in file.name else None for file in files}
    if len(folders) != 1 or (folder := folders.pop()) is None:
        return Credit(kind="treebank", name=name)
    name = folder.name if folder.name.startswith("UD_") else name
    return Credit(kind="treebank", name=name, release=_release_of(folder), licence=licence_in(folder))


def _release_of(folder: Path) -> str | None:
    note = folder / RELEASE_NOTE
    found = RELEASE_FOLDER.fullmatch(
        note.read_text("utf-8").strip() if note.is_file() else folder.parent.name
    )
    return found[1] if found else None


def extra_files(places: Sequence[Path]) -> dict[str, list[Path]]:
    """By treebank. Of a folder only train counts. A folder's files that UD names alike are one."""
    groups: dict[tuple[Path, str], list[Path]] = {}
    for place in places:
        for file in (place.is_dir() and Treebank(place).files("train")) or [place]:
            if file.is_dir():
                raise InputError(f"--extra-train {file} has no {PATTERNS['train']}. Name its files instead.")
            name = file.name.rpartition("-ud-")[0] or plain_name(file).stem
            groups.setdefault((file.parent.resolve(), name), []).append(file)
    return dict(zip(distinct([name for _, name in groups]), groups.values(), strict=True))


def distinct(names: list[str]) -> list[str]:
    return [
        f"{name} ({n + 1})" if (n := names[:index].count(name)) else name for index, name in enumerate(names)
    ]


def checksum(sentences: list[Sentence]) -> str:
    """SHA-256 of the sentences as clean CoNLL-U. For a released UD file it equals the file's own."""
    return hashlib.sha256(format_sentences(sentences).encode()).hexdigest()
