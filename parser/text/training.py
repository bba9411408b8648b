"""Training a tokeniser. UDPipe prints as it trains and cannot be interrupted, so it gets its own process."""

import json
import logging
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile

from parser.data.conllu.sentences import Sentence
from parser.data.conllu.tokens import Token, paragraphs_of, rows_of, tokens_of
from parser.data.lexicon import canonical
from parser.errors import RunError
from parser.storage import write_atomically

TOKENIZER = "tokenizer.udpipe"  # in the folder of a model, a sweep or a `final` run
EPOCHS = 30  # at most. Each is 10,000 segments, whatever the treebank's size
WORDS_PER_EPOCH = 500  # so that a tiny treebank gets few
UNMARKED_SHARE = 0.05  # of tokens that spaces do not mark, above which the words themselves must be learned
LARGE = 15_000  # words, from which a wider network pays for that
MANY_CHARACTERS = 1000  # as in Chinese, where a small treebank is learned by heart in two epochs
EPOCH_SECONDS = {24: 6, 64: 32}  # by the network's width
DEV_SENTENCES = 500  # which choose the epoch
PROGRESS = re.compile(r"Epoch (\d+),.*tokens: \S*/([\d.]+)%, sentences: \S*/([\d.]+)%")

log = logging.getLogger("arcsweep")


def train_tokenizer(folder: Path, train: Sequence[Sentence], dev: Sequence[Sentence]) -> None:
    """Unless the folder has one."""
    if not (folder / TOKENIZER).exists():
        write_atomically(folder / TOKENIZER, trained_tokenizer(train, dev))


def trained_tokenizer(train: Sequence[Sentence], dev: Sequence[Sentence]) -> bytes:
    _warn_if_all_spaced(train)
    return trained_with(settings_for(train), train, dev)


@contextmanager
def tokenizer_meanwhile(folder: Path, train: Sequence[Sentence], dev: Sequence[Sentence]) -> Iterator[None]:
    """Train one into the folder while the block runs, and wait for it at the end."""
    _warn_if_all_spaced(train)
    with _training(settings_for(train), train, dev, logging.DEBUG) as finished:
        yield
        write_atomically(folder / TOKENIZER, finished())


def training_seconds(train: Sequence[Sentence]) -> float:
    """About, on one core."""
    settings = settings_for(train)
    return settings["epochs"] * EPOCH_SECONDS[int(settings["dimension"])]


def _warn_if_all_spaced(train: Sequence[Sentence]) -> None:
    if all(token.space_after for sentence in train for token in tokens_of(sentence)):
        log.warning("Train has no SpaceAfter=No, so the tokeniser learns to part words only at spaces.")


def settings_for(train: Sequence[Sentence]) -> dict[str, float]:
    """UDPipe's options, by the script and the size of the treebank. docs/inputs.md has the measurements."""
    words, tokens = sum(map(len, train)), [token for sentence in train for token in tokens_of(sentence)]
    unmarked = sum(
        " " in token.form or (not token.space_after and (token.form[-1:] + following.form[:1]).isalpha())
        for token, following in pairwise(tokens)
    )
    settings: dict[str, float] = {"dimension": 24, "segment_size": 50, "epochs": 12}
    if unmarked > UNMARKED_SHARE * len(tokens):
        if words >= LARGE:
            settings |= {"dimension": 64, "epochs": max(12, words // 4000), "dropout": 0.3}
            settings |= {"learning_rate_final": 0.0005}
        elif len({character for token in tokens for character in token.form}) > MANY_CHARACTERS:
            settings |= {"epochs": 20, "dropout": 0.6, "learning_rate_final": 0.0005}
    return settings | {"epochs": max(1, min(settings["epochs"], words // WORDS_PER_EPOCH, EPOCHS))}


def trained_with(settings: Mapping[str, object], train: Sequence[Sentence], dev: Sequence[Sentence]) -> bytes:
    with _training(settings, train, dev, logging.INFO) as finished:
        return finished()


@contextmanager
def _training(
    settings: Mapping[str, object], train: Sequence[Sentence], dev: Sequence[Sentence], level: int
) -> Iterator[Callable[[], bytes]]:
    """Starts the process, and gives a function that waits for its model and logs its epochs at that level."""
    log.info("Training the tokeniser.")
    options = ";".join(f"{name}={value}" for name, value in settings.items())
    request = {"train": _conllu(train), "dev": _conllu(dev[:DEV_SENTENCES]), "options": options}
    command = [sys.executable, "-P", str(Path(__file__).with_name("udpipe_process.py"))]

    def finished() -> bytes:
        line = ""
        for line in process.stderr or ():
            if found := PROGRESS.match(line):
                said = "Tokeniser epoch %s/%s: dev F1 %s for tokens, %s for sentences."
                log.log(level, said, found[1], settings["epochs"], found[2], found[3])
        if process.wait():
            raise RunError(f"The tokeniser could not be trained: {line.strip()}")
        model.seek(0)
        return model.read()

    with TemporaryFile() as given, TemporaryFile() as model:
        given.write(json.dumps(request).encode())
        given.seek(0)
        with subprocess.Popen(
            command, stdin=given, stdout=model, stderr=subprocess.PIPE, errors="replace"
        ) as process:
            try:
                yield finished
            finally:
                process.kill()


def _conllu(sentences: Sequence[Sentence]) -> str:
    """Only what a tokeniser learns from."""
    lines = []
    for paragraph in paragraphs_of(sentences):
        lines.append("# newpar")
        for sentence in paragraph:
            tokens = (
                Token(canonical(t.form), list(map(canonical, t.words)), t.space_after)
                for t in tokens_of(sentence)
            )
            lines += [*(row for row, _ in rows_of(tokens)), ""]
    return "\n".join([*lines, ""])
