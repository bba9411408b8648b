"""Training a tokeniser. UDPipe prints as it trains and cannot be interrupted, so it gets its own process."""

import json
import logging
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from parser.data.conllu.sentences import Sentence
from parser.data.conllu.tokens import Token, paragraphs_of, rows_of, tokens_of
from parser.data.lexicon import canonical
from parser.errors import RunError
from parser.storage import write_atomically

TOKENIZER = "tokenizer.udpipe"  # in the folder of a model, a sweep or a `final` run
EPOCHS = 12  # each sees the same number of samples, whatever the treebank's size
DEV_SENTENCES = 500  # which choose the epoch

log = logging.getLogger("arcsweep")


def train_tokenizer(folder: Path, train: Sequence[Sentence], dev: Sequence[Sentence]) -> None:
    """Unless the folder has one."""
    if not (folder / TOKENIZER).exists():
        write_atomically(folder / TOKENIZER, trained_tokenizer(train, dev))


def copy_tokenizer(folders: Sequence[Path], to: Path) -> None:
    """That of the first which has one, if any."""
    if found := [path for folder in folders if (path := folder / TOKENIZER).is_file()]:
        write_atomically(to / TOKENIZER, found[0].read_bytes())


def trained_tokenizer(train: Sequence[Sentence], dev: Sequence[Sentence]) -> bytes:
    log.info("Training the tokeniser, which takes a minute or two.")
    if all(token.space_after for sentence in train for token in tokens_of(sentence)):
        log.warning("Train has no SpaceAfter=No, so the tokeniser learns to part words only at spaces.")
    request = {"train": _conllu(train), "dev": _conllu(dev[:DEV_SENTENCES]), "options": f"epochs={EPOCHS}"}
    command = [sys.executable, "-P", str(Path(__file__).with_name("udpipe_process.py"))]
    done = subprocess.run(command, input=json.dumps(request).encode(), capture_output=True)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise RunError(f"The tokeniser could not be trained: {reason}")
    return done.stdout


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
