"""Finding a treebank's files, and reading the splits that training may see."""

import hashlib
import logging
import random
from dataclasses import dataclass
from pathlib import Path

from parser.data.demo import demo_lines
from parser.data.sentences import Sentence, format_sentences, read_trees, sentences_of, trees_of
from parser.errors import InputError

DEMO = "demo"
PATTERNS = {"train": "*-ud-train*.conllu", "dev": "*-ud-dev.conllu", "test": "*-ud-test.conllu"}
HELD_OUT_SHARE = 0.1
SPLIT_SEED = 0  # not the training seed: every run on a treebank must see the same split

log = logging.getLogger("arcsweep")


@dataclass(frozen=True)
class Treebank:
    """Where the data is: a folder in UD's layout or `demo`, and files that stand in for its splits."""

    location: str | Path | None = None
    train: Path | None = None
    dev: Path | None = None
    test: Path | None = None
    train_fraction: float = 1.0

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
        return self.files("train")[0].stem

    def files(self, split: str) -> list[Path]:
        if named := getattr(self, split):
            return [named]
        if self.location is None or self.location == DEMO:
            return []
        found = sorted(p for p in Path(self.location).glob(PATTERNS[split]) if not p.name.startswith("."))
        if len({path.name.rpartition("-ud-")[0] for path in found}) > 1:
            raise InputError(
                f"{self.location} holds {split} files of several treebanks "
                f"({', '.join(path.name for path in found)}). Name one with --{split}."
            )
        return found

    def read(self, split: str) -> list[Sentence]:
        if files := self.files(split):
            return [tree for path in files for tree in read_trees(path)]
        if self.location == DEMO:
            source = f"the synthetic demo treebank ({split})"
            return trees_of(sentences_of(demo_lines(split), source), source)
        where = f"{self.location} has no {PATTERNS[split]}" if self.location else f"There is no {split} file"
        raise InputError(f"{where}. Name one with --{split}.")

    def read_train_and_dev(self) -> tuple[list[Sentence], list[Sentence]]:
        train = self.read("train")
        if self.location == DEMO:
            log.info("The demo treebank is synthetic: its scores say nothing about a real language.")
        if self.location == DEMO or self.files("dev"):
            dev = self.read("dev")
        elif len(train) == 1:
            raise InputError(f"{train[0].source} has one sentence, so none can be held out. Give --dev FILE.")
        else:
            dev, train = draw_share(train, HELD_OUT_SHARE)
            log.warning("There is no dev file: a seeded tenth of train is held out (%d sentences).", len(dev))
        return draw_share(train, self.train_fraction)[0], dev


def checksum(sentences: list[Sentence]) -> str:
    """SHA-256 of the sentences as clean CoNLL-U. For a released UD file it equals the file's own."""
    return hashlib.sha256(format_sentences(sentences).encode()).hexdigest()


def draw_share(sentences: list[Sentence], share: float) -> tuple[list[Sentence], list[Sentence]]:
    """A seeded share of the sentences and the rest, both in their order."""
    rng = random.Random(SPLIT_SEED)  # of Python's draws, only `random` is stable across versions
    ranked = sorted(range(len(sentences)), key=lambda _: rng.random())
    size = max(1, round(share * len(sentences)))
    return [sentences[i] for i in sorted(ranked[:size])], [sentences[i] for i in sorted(ranked[size:])]
