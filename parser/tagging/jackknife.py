"""Training a tagger, and tagging the training data as it would tag new text.

The tagger is nearly perfect on its own training data, and a parser trained on those tags would trust them
too much. So each fold of the data is tagged by a tagger trained on the other folds.
"""

import hashlib
import json
import logging

import numpy as np
import safetensors.torch
import torch
from torch.nn import functional as F

from parser.checksums import UNSEALED, sealed
from parser.config.schema import Config
from parser.data.batching import batch_by_length
from parser.data.corpus import Corpus
from parser.data.lexicon import PREFIXES, RESERVED, ROOT, SHAPE, SUFFIXES, TAG, UNKNOWN, WORD
from parser.devices import flushed_denormals, on_device, seeded
from parser.kernels.adamw import AdamW
from parser.tagging.tagger import Tagger, TaggerOptions

SEED = 0  # not the parser's, so that trials and seeds can share a tagger
TRAIN_TAGS = "train_tags"
BATCH_WORDS, LEAST_BATCHES, LR = 1000, 40, 0.01  # small data gets smaller batches, and so enough steps
FORGOTTEN_TAGS = 0.1  # of the earlier ones in training, since they are gold there and predicted later
TABLES = [slice(WORD, WORD + 1), slice(SHAPE, SHAPE + 1), PREFIXES, SUFFIXES]

log = logging.getLogger("arcsweep")
_latest: dict[str, bytes] = {}  # a process that trains several parsers in turn trains their tagger once


def tagger_key(config: Config) -> str:
    """Equal for configs whose taggers, on the same data, are equal."""
    options = {key: value for key, value in config.applicable().items() if key.startswith("tagger_")}
    return hashlib.sha256(json.dumps([options, config.vectors != "none"]).encode()).hexdigest()[:16]


def trained_tagger(config: Config, corpus: Corpus, device: torch.device) -> bytes:
    """Safetensors of its weights, and of a tag for each token of train."""
    key = json.dumps([tagger_key(config), corpus.id, device.type])
    if key not in _latest:
        log.info("Training the tagger, and %d more to tag the training data.", config.tagger_folds)
        _latest.clear()
        _latest[key] = _jackknifed(config, corpus, device)
    return _latest[key]


@flushed_denormals()
def _jackknifed(config: Config, corpus: Corpus, device: torch.device) -> bytes:
    trees, tags = corpus.train, np.full(len(corpus.train.features), ROOT, np.int32)
    sentences = np.arange(len(trees.lengths))
    whole = _train(config, corpus, trees.features, sentences, device, fold=0)
    folds = sentences * config.tagger_folds // len(sentences)  # runs, since a document repeats its words
    first: dict[tuple[str, ...], int] = {}  # the copies of a sentence share a fold
    folds = folds[[first.setdefault(tuple(forms), index) for index, forms in enumerate(trees.forms)]]
    for fold in np.unique(folds):
        held, rest = sentences[folds == fold], sentences[folds != fold]
        features = _known_from(trees.features, np.repeat(folds != fold, trees.lengths + 1))
        tagger = _train(config, corpus, features, rest, device, fold + 1) if len(rest) else whole
        for batch in batch_by_length(trees.lengths[held], 4 * BATCH_WORDS):
            rows = trees.padded_rows(held[batch])
            tags[rows] = tagger.tag(features[rows], trees.lengths[held[batch]])
    weights = {name: tensor.cpu() for name, tensor in whole.state_dict().items()}
    return sealed(
        safetensors.torch.save({**weights, TRAIN_TAGS: torch.from_numpy(tags.astype(np.int16))}, UNSEALED)
    )


def _known_from(features: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The features, with the words and affixes that the `seen` tokens lack read as unknown."""
    features = features.copy()
    for columns in TABLES:
        rows = features[:, columns]
        rows[(rows >= RESERVED) & ~np.isin(rows, rows[seen])] = UNKNOWN
    return features


def _train(
    config: Config,
    corpus: Corpus,
    features: np.ndarray,
    sentences: np.ndarray,
    device: torch.device,
    fold: int,
) -> Tagger:
    trees, lengths = corpus.train, corpus.train.lengths[sentences]
    vectors = corpus.vectors.table if corpus.vectors and config.vectors != "none" else None
    counts = np.maximum(corpus.word_counts(), 1)
    chance_to_keep = np.where(np.arange(len(counts)) < RESERVED, 1, counts / (counts + 1))
    batch_words = min(BATCH_WORDS, max(50, int(lengths.sum()) // LEAST_BATCHES))
    with seeded([SEED, int(fold)], device) as rng:
        tagger = Tagger(TaggerOptions.of(config), corpus.lexicon, vectors).to(device).train()
        optimizer = AdamW(beta2=0.99)
        batches = [
            b for _ in range(config.tagger_epochs) for b in batch_by_length(lengths, batch_words, None, rng)
        ]
        for step, batch in enumerate(batches):
            inputs = features[trees.padded_rows(sentences[batch])]
            gold = inputs[..., TAG].copy()
            inputs[rng.random(gold.shape) >= chance_to_keep[inputs[..., WORD]], WORD] = UNKNOWN
            scores = tagger(
                inputs, lengths[batch], np.where(rng.random(gold.shape) < FORGOTTEN_TAGS, UNKNOWN, gold)
            )
            targets = on_device(gold - RESERVED, device, torch.long).flatten()
            loss = F.cross_entropy(
                scores.flatten(0, 1), targets, ignore_index=ROOT - RESERVED, reduction="sum"
            )
            (loss / batch_words).backward()
            optimizer.step(tagger.parameters(), LR * min((step + 1) / 20, 1 - step / len(batches)))
    return tagger
