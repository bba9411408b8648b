"""Finding a treebank's files, and reading the splits that training may see."""

import hashlib
import logging
import random
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from parser.data.compression import plain_name
from parser.data.conllu.reading import read_trees, sentences_of, trees_of
from parser.data.conllu.sentences import NO_HEAD, Sentence, format_sentences
from parser.data.demo import demo_lines
from parser.data.preparation import CURRENT, Preparation
from parser.errors import InputError

DEMO = "demo"
PATTERNS = {"train": "*-ud-train*.conllu", "dev": "*-ud-dev.conllu", "test": "*-ud-test.conllu"}
RELEASE_NOTE, RELEASE_FOLDER = ".release", re.compile(r"ud-(?:treebanks-v)?(\d+\.\d+)")
HELD_OUT_SHARE = 0.1
SPLIT_SEED = 0  # not the training seed: every run on a treebank must see the same split

log = logging.getLogger("arcsweep")


@dataclass(frozen=True)
class Treebank:
    """Where the data is: a folder in UD's layout or `demo`, and files that stand in for its splits."""

    location: str | Path | None = None
    train: Path | tuple[Path, ...] | None = None
    dev: Path | None = None
    test: Path | None = None
    train_fraction: float = 1.0
    partial: bool = False  # train and dev may have unfinished annotation
    extra: tuple[Path, ...] = ()  # other treebanks to train on, as folders or files
    _splits: dict[Preparation, tuple[list[Sentence], list[Sentence]]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        if self.location is None and self.train is None:
            raise InputError("Give --treebank FOLDER, --treebank demo, or --train FILE.")
        if self.location not in (None, DEMO) and not Path(self.location or "").is_dir():
            raise InputError(f"{self.location} is not a folder. To name files, use --train and --dev.")
        if not 0 < self.train_fraction <= 1:
            raise InputError(f"--train-fraction is {self.train_fraction}, but must be above 0 and at most 1.")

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
        folder = Path(self.location or "").resolve()
        note = folder / RELEASE_NOTE
        found = RELEASE_FOLDER.fullmatch(
            note.read_text("utf-8").strip() if note.is_file() else folder.parent.name
        )
        return found[1] if found else None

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

    def read_train_and_dev(self, preparation: Preparation = CURRENT) -> tuple[list[Sentence], list[Sentence]]:
        """They are read once, since a file may be a pipe."""
        if preparation not in self._splits:
            self._splits[preparation] = self._read_train_and_dev(preparation)
        return self._splits[preparation]

    def _read_train_and_dev(self, preparation: Preparation) -> tuple[list[Sentence], list[Sentence]]:
        train = _usable(self.read("train"))
        if self.location == DEMO:
            log.info("The demo treebank is synthetic: its scores say nothing about a real language.")
        if self.location == DEMO or self.files("dev"):
            dev = _complete(self.read("dev"))
        else:
            if not (whole := [tree for tree in train if tree.is_complete]):
                raise InputError(f"{train[0].source} has no whole tree to hold out. Give --dev FILE.")
            dev, rest = draw_share(whole, HELD_OUT_SHARE, together=preparation.grouped_repeats)
            rest += [tree for tree in train if not tree.is_complete]
            if not rest:
                raise InputError(
                    f"{train[0].source} has one sentence, so none can be held out. Give --dev FILE."
                )
            train = rest
            log.warning("There is no dev file: a seeded tenth of train is held out (%d sentences).", len(dev))
        train = draw_share(train, self.train_fraction, together=False)[0]
        log.info("Read %s for training, and %s for dev.", _size(train), _size(dev))
        if self.location != DEMO and (repeated := count_repeated(dev, train)):
            log.warning(
                "%d of dev's %d sentences are also in train, which raises dev scores.", repeated, len(dev)
            )
        return train, dev

    def read_extra(self, dev: list[Sentence]) -> dict[str, list[Sentence]]:
        """By name. Of a folder only train is read, and files that UD names alike are one treebank."""
        found: dict[str, list[Sentence]] = {}
        for place in self.extra:
            for file in (place.is_dir() and Treebank(place).files("train")) or [place]:
                if file.is_dir():
                    raise InputError(
                        f"--extra-train {file} has no {PATTERNS['train']}. Name its files instead."
                    )
                name = file.name.rpartition("-ud-")[0] or plain_name(file).stem
                found.setdefault(name, []).extend(_usable(read_trees(file, partial=self.partial)))
        for name, trees in found.items():
            log.info("Read %s of %s for training.", _size(trees), name)
            if repeated := count_repeated(dev, trees):
                log.warning("%d of dev's sentences are also in %s, which raises dev scores.", repeated, name)
        return found


def _usable(trees: list[Sentence]) -> list[Sentence]:
    """Those with a head. It says what partial annotation leaves unused."""
    kept = [tree for tree in trees if max(tree.heads) != NO_HEAD]
    if not kept:
        raise InputError(f"{trees[0].source} has no word with a head, so there is nothing to learn from.")
    if not all(tree.is_complete for tree in trees):
        arcs = [arc for tree in kept for arc in zip(tree.heads, tree.deprels, strict=True)]
        log.warning(
            "%s: %d sentences have no head and are left out. Of the other %d words, %d have no head, and %d "
            "more have no relation.",
            *(trees[0].source, len(trees) - len(kept), len(arcs)),
            sum(head == NO_HEAD for head, _ in arcs),
            sum(head != NO_HEAD and deprel == "_" for head, deprel in arcs),
        )
    return kept


def _complete(dev: list[Sentence]) -> list[Sentence]:
    if not (kept := [tree for tree in dev if tree.is_complete]):
        raise InputError(f"{dev[0].source} has no whole tree, and only those can be scored.")
    if len(kept) < len(dev):
        log.warning(
            "%d of dev's %d sentences are unfinished, and are left out.", len(dev) - len(kept), len(dev)
        )
    return kept


def count_repeated(sentences: list[Sentence], others: list[Sentence]) -> int:
    known = {sentence.wording for sentence in others}
    return sum(sentence.wording in known for sentence in sentences)


def _size(sentences: list[Sentence]) -> str:
    return f"{len(sentences):,} sentences with {sum(map(len, sentences)):,} words"


def checksum(sentences: list[Sentence]) -> str:
    """SHA-256 of the sentences as clean CoNLL-U. For a released UD file it equals the file's own."""
    return hashlib.sha256(format_sentences(sentences).encode()).hexdigest()


def draw_share(
    sentences: list[Sentence], share: float, together: bool
) -> tuple[list[Sentence], list[Sentence]]:
    """A seeded share of the sentences and the rest, both in their order.

    With `together`, the copies of a sentence all go to one side.
    """
    rng = random.Random(SPLIT_SEED)  # of Python's draws, only `random` is stable across versions
    keys = [sentence.wording if together else index for index, sentence in enumerate(sentences)]
    copies, left, drawn = Counter(keys), max(1, round(share * len(sentences))), set()
    for key in sorted(copies, key=lambda _: rng.random()):
        if left > 0:
            drawn.add(key)
            left -= copies[key]
    pairs = list(zip(keys, sentences, strict=True))
    return [s for key, s in pairs if key in drawn], [s for key, s in pairs if key not in drawn]


def folds_of(sentences: list[Sentence], count: int) -> list[tuple[list[Sentence], list[Sentence]]]:
    """Train and dev for each of so many seeded parts. The copies of a sentence are all in one part."""
    rng, copies = random.Random(SPLIT_SEED), Counter(sentence.wording for sentence in sentences)
    if len(copies) < 2 * count:
        raise InputError(
            f"--folds {count} needs {2 * count} different sentences, and there are {len(copies)}."
        )
    part_of = {key: index % count for index, key in enumerate(sorted(copies, key=lambda _: rng.random()))}
    parts = [(sentence, part_of[sentence.wording]) for sentence in sentences]
    return [
        ([s for s, part in parts if part != fold], [s for s, part in parts if part == fold])
        for fold in range(count)
    ]
