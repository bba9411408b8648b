"""A frozen encoder's vectors for a treebank: computed once on a machine, and mapped into every trial."""

import hashlib
import json
import logging
import os
from collections.abc import Sequence

import numpy as np
import torch
from filelock import FileLock

from parser.encoder.pretrained.encoder import WordEncoder
from parser.storage import user_cache

VERSION = 1  # of the way that vectors are computed
CHUNK_SENTENCES = 1000

log = logging.getLogger("arcsweep")


def cached_vectors(encoder: WordEncoder, sentences: Sequence[Sequence[str]]) -> np.ndarray:
    """float16 [words, width], for the sentences end to end."""
    key = hashlib.sha256(json.dumps([VERSION, encoder.fingerprint(), sentences]).encode()).hexdigest()
    folder = user_cache()
    folder.mkdir(parents=True, exist_ok=True)
    path, shape = folder / f"{key[:32]}.float16", (sum(map(len, sentences)), encoder.width)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists() or path.stat().st_size != 2 * shape[0] * shape[1]:
            log.info("Encoding %d words, once, into %s.", shape[0], folder)
            with path.with_suffix(".partial").open("wb") as file:
                for start in range(0, len(sentences), CHUNK_SENTENCES):
                    file.write(frozen_vectors(encoder, sentences[start : start + CHUNK_SENTENCES]).data)
                os.fsync(file.fileno())
            path.with_suffix(".partial").replace(path)
    return np.memmap(path, np.float16, "r", shape=shape)


@torch.no_grad()
def frozen_vectors(encoder: WordEncoder, sentences: Sequence[Sequence[str]]) -> np.ndarray:
    return encoder(sentences).half().cpu().numpy()
