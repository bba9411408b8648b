"""A frozen encoder's vectors for a treebank: computed once on a machine, and mapped into every trial."""

import hashlib
import json
import logging
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from parser.data.conllu.sentences import Words
from parser.encoder.pretrained.frozen import FrozenEncoder
from parser.storage import replacing, user_cache, write_atomically

CHUNK_SENTENCES = 250

log = logging.getLogger("arcsweep")


def cached_vectors(encoder: FrozenEncoder, sentences: Words) -> np.ndarray:
    """float16 [words, width], for the sentences end to end."""
    key = hashlib.sha256(json.dumps([encoder.fingerprint, sentences]).encode()).hexdigest()
    path, shape = user_cache() / f"{key[:32]}.float16", (sum(map(len, sentences)), encoder.words.width)
    if not _is_whole(path, shape):
        log.info("Encoding %d words, once, into %s.", shape[0], path.parent)
        parts = _encoded_in_parts(encoder, sentences, path, shape)
        with FileLock(path.with_suffix(".lock")):
            if not _is_whole(path, shape):
                with replacing(path) as file:
                    file.writelines(part.read_bytes() for part in parts)
            for part in parts:
                part.unlink(missing_ok=True)
    return np.memmap(path, np.float16, "r", shape=shape)


def _encoded_in_parts(
    encoder: FrozenEncoder, sentences: Words, whole: Path, shape: tuple[int, int]
) -> list[Path]:
    """Workers that need them at once share the work: each first takes the parts that no other has begun."""
    (folder := whole.with_suffix(".parts")).mkdir(parents=True, exist_ok=True)
    parts = {start: folder / str(start) for start in range(0, len(sentences), CHUNK_SENTENCES)}
    for patience, (start, part) in product((0, -1), parts.items()):
        with suppress(Timeout), FileLock(part.with_suffix(".lock"), timeout=patience):
            if not part.exists() and not _is_whole(whole, shape):
                write_atomically(part, encoder.vectors(sentences[start : start + CHUNK_SENTENCES]).tobytes())
    return list(parts.values())


def _is_whole(path: Path, shape: tuple[int, int]) -> bool:
    return path.exists() and path.stat().st_size == 2 * shape[0] * shape[1]
