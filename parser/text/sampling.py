"""A sample of the user's plain text, in the treebank's language and tokenised as the treebank is."""

import hashlib
import heapq
import io
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import regex

from parser.data.compression import ADVICE, open_decompressed
from parser.data.conllu.reading import decoded
from parser.data.conllu.sentences import Sentence
from parser.data.conllu.tokens import raw_text
from parser.data.dataset import Dataset, Parent, read_dataset
from parser.data.description import Data
from parser.data.lexicon import canonical
from parser.data.overlap import Seen
from parser.data.plain_text import PlainText
from parser.data.treebank import checksum
from parser.errors import InputError
from parser.storage import user_cache, write_atomically
from parser.text.plain import CONLLU, NOT_TEXT
from parser.text.tokenizer import Tokenizer
from parser.text.training import TOKENIZER, settings_for, trained_with

PASSAGE = 2000  # characters, after which the next line begins a new passage
MOST_READ = 2**29  # characters, of all files together
MOST_UNREADABLE = 0.01  # of a file's lines. With more, the whole file is in another encoding
SENTENCE_WORDS = range(3, 101)
QUICK_EPOCHS, QUICK_WIDTH = 3, 24  # of the tokeniser, whose slips matter little here
LEAST_SELF_COVERAGE = 0.8  # of train's n-grams by its others, for n to tell its language
LEAST_LIKENESS = 0.75  # of a sentence that is taken to be in the language
LEAST_USABLE = 0.02  # of the passages that are looked at. With less, the rest is chance
SPACES = regex.compile(r"\s+")
NOT_WORDS = regex.compile(r"[^\p{L}\p{M}]+")

log = logging.getLogger("arcsweep")


def read_sources(
    data: Data,
    keep_vectors: int,
    parent: Parent | None = None,
    seen: Seen | None = None,
    scores_train: bool = False,
) -> Dataset:
    """All that the data describes, with its text. Under `scores_train`, as in folds, that lacks train too."""
    files = text_files(data.text)
    dataset = read_dataset(data, keep_vectors, parent, seen)
    if not files:
        return dataset
    language = Language(dataset.train)
    passages = _sample(files, language, round(data.text_words * language.characters_per_word))
    text = PlainText(list(dict.fromkeys(_sentences(passages, language, dataset))))
    scored = [*dataset.dev, *dataset.holdout, *dataset.train * scores_train]
    dataset = dataset.with_text(text, scored, keep_vectors)
    if not dataset.text:
        log.warning("The text has too few sentences in the treebank's language, and is left out.")
    return dataset


class Language:
    """Tells the treebank's language by the character n-grams of its words."""

    def __init__(self, train: Sequence[Sentence]) -> None:
        text = raw_text(train)
        self.characters_per_word = len(text) / sum(map(len, train))
        for self.order in (3, 2, 1):
            counts = Counter(self._ngrams(text))
            self.coverage = sum(n for n in counts.values() if n > 1) / max(1, counts.total())
            if self.coverage >= LEAST_SELF_COVERAGE:
                break
        self.known = set(counts)

    def likeness(self, text: str) -> float:
        """About 1 for text like train's. Digits and signs lower it, so tables and markup score little."""
        ngrams = self._ngrams(text)
        letters = len(NOT_WORDS.sub("", text)) / max(1, len(SPACES.sub("", text)))
        covered = sum(ngram in self.known for ngram in ngrams) / max(1, len(ngrams))
        return covered / (self.coverage or 1) * min(1, 1.5 * letters)

    def _ngrams(self, text: str) -> list[str]:
        words = NOT_WORDS.sub(" ", canonical(text).casefold())
        found = (words[start : start + self.order] for start in range(len(words) - self.order + 1))
        return [ngram for ngram in found if ngram != " "]


def text_files(places: Sequence[Path]) -> list[Path]:
    files = []
    for place in places:
        place.stat()  # so that a wrong name is told before the treebank is read
        inside = (p for p in sorted(place.rglob("*")) if "/." not in f"/{p.relative_to(place).as_posix()}")
        if not (found := [p for p in inside if p.is_file()] if place.is_dir() else [place]):
            raise InputError(f"--text {place} holds no files.")
        files += found
    return files


def _sample(files: Sequence[Path], language: Language, characters: int) -> list[str]:
    """The passages with the highest hashes, in that order. So any first part is a random sample too."""
    kept: list[tuple[bytes, str]] = []
    taken: set[bytes] = set()
    size = judged = usable = 0
    for passage in (own for file in files for own in _passages(file, MOST_READ // len(files))):
        key = hashlib.blake2b(SPACES.sub("", canonical(passage)).encode(), digest_size=8).digest()
        if key in taken or (size >= characters and key < kept[0][0]):
            continue
        judged += 1
        if language.likeness(passage) >= LEAST_LIKENESS / 2:  # some of its sentences may be in the language
            heapq.heappush(kept, (key, passage))
            taken.add(key)
            size, usable = size + len(passage), usable + 1
            while size - len(kept[0][1]) >= characters:
                key, passage = heapq.heappop(kept)
                taken.remove(key)
                size -= len(passage)
    return [passage for _, passage in sorted(kept, reverse=True)] if usable >= LEAST_USABLE * judged else []


def _passages(file: Path, most: int) -> Iterator[str]:
    """Paragraphs, and parts of long ones, from its first so many characters."""
    held, number, unreadable = "", 0, []
    with open_decompressed(file) as stream, decoded(stream) as text:
        while most > 0 and (line := text.readline(10 * PASSAGE).removeprefix("\ufeff")):
            most, number = most - len(line), number + 1
            if CONLLU.match(line):
                raise InputError(
                    f"{file}, line {number}: this is CoNLL-U, not plain text. Use --extra-train."
                )
            if NOT_TEXT.search(line):
                unreadable.append(number)
                line = "\n"
            held += line
            if not line.strip() or len(held) >= PASSAGE:
                yield from filter(None, [held.strip()])
                held = ""
            if len(unreadable) > MOST_UNREADABLE * max(number, 10_000):
                break
    if len(unreadable) > MOST_UNREADABLE * number:
        raise InputError(f"{file}, line {unreadable[0]}: not UTF-8 text. Save the file as UTF-8. {ADVICE}")
    yield from filter(None, [held.strip()])


def _sentences(passages: list[str], language: Language, dataset: Dataset) -> Iterator[str]:
    if not passages:
        return
    for sentence in _tokenizer(dataset).sentences(io.StringIO("\n\n".join(passages)), "the text"):
        if len(sentence) in SENTENCE_WORDS and language.likeness(raw_text([sentence])) >= LEAST_LIKENESS:
            yield PlainText.line_of(sentence)


def _tokenizer(dataset: Dataset) -> Tokenizer:
    """It is kept for the next command on this treebank."""
    folder = user_cache() / "tokenizers" / checksum([*dataset.train, *dataset.dev])[:32]
    if not (folder / TOKENIZER).exists():
        settings = settings_for(dataset.train)
        settings |= {"dimension": QUICK_WIDTH, "epochs": min(QUICK_EPOCHS, settings["epochs"])}
        write_atomically(folder / TOKENIZER, trained_with(settings, dataset.train, dataset.dev))
    return Tokenizer(folder)
