"""A model's votes on dev, which its folder keeps for confidence and for ensembles. They hold no words."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch

from parser.checksums import UNSEALED, is_intact_file, sealed
from parser.data.batching import batch_by_length
from parser.data.conllu.sentences import Sentence
from parser.decoding.confidence import Calibration
from parser.decoding.dev import DevBatch, DevVotes
from parser.decoding.votes import Labels, Votes
from parser.devices import flushed_denormals
from parser.errors import interruptible
from parser.evaluation.scores import universal
from parser.model.predictor import Predictor
from parser.storage import check_format, write_atomically

FORMAT = 1
DEV_VOTES = "dev-votes.safetensors"
BATCH_WORDS = 500  # part of the format: the batches of an ensemble's members must agree

log = logging.getLogger("arcsweep")


def batches_of(dev: Sequence[Sentence]) -> list[list[Sentence]]:
    lengths = np.array([len(tree) for tree in dev])
    return [[dev[i] for i in batch] for batch in batch_by_length(lengths, BATCH_WORDS)]


@interruptible()
@flushed_denormals()
@torch.no_grad()
def votes_on(model: Predictor, dev: Sequence[Sentence]) -> DevVotes:
    found = []
    for trees in batches_of(dev):
        votes = model.vote([tree.forms for tree in trees], model.given_tags(trees), with_path=True).votes
        heads, deprels = np.zeros_like(votes.heads), np.full(votes.heads.shape, "", object)
        heads[votes.is_word] = [head - 1 if head else len(tree) for tree in trees for head in tree.heads]
        deprels[votes.is_word] = [universal(deprel) for tree in trees for deprel in tree.deprels]
        found.append(DevBatch(votes, heads, deprels.astype(str)))
    return found


def save_dev_votes(dev: DevVotes, folder: Path) -> None:
    names = np.unique(np.concatenate([batch.deprels.ravel() for batch in dev]))
    arrays: dict[str, np.ndarray] = {}
    for index, (votes, heads, deprels) in enumerate(dev):
        own = {**votes._asdict(), "gold_heads": heads, "gold_deprels": np.searchsorted(names, deprels)}
        arrays |= {f"{index}/{name}": array for name, array in own.items() if isinstance(array, np.ndarray)}
    header = {"format": FORMAT, "batches": len(dev), "labels": dev[0].votes.labels, "names": names.tolist()}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    stored = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    write_atomically(folder / DEV_VOTES, sealed(safetensors.numpy.save(stored, UNSEALED)))


def load_dev_votes(folder: Path) -> DevVotes | None:
    """None if they are missing or damaged."""
    if not is_intact_file(folder / DEV_VOTES):
        return None
    arrays = safetensors.numpy.load_file(folder / DEV_VOTES)
    header = json.loads(arrays["header"].tobytes())
    check_format(header["format"], FORMAT, folder / DEV_VOTES)
    labels, names = Labels(*header["labels"]), np.array(header["names"])
    return [
        DevBatch(
            Votes(
                labels, *(arrays[f"{i}/{name}"] for name in Votes._fields[1:-1]), path=arrays.get(f"{i}/path")
            ),  # type: ignore[misc]
            arrays[f"{i}/gold_heads"],
            names[arrays[f"{i}/gold_deprels"]],
        )
        for i in range(header["batches"])
    ]


def calibration_of(folder: Path) -> Calibration:
    if dev := load_dev_votes(folder):
        return Calibration.fit(dev)
    log.warning(
        "%s has no whole %s, so its confidence is not calibrated. It still ranks the words. To calibrate it, "
        "repeat its `train` or `final` command with --resume, or its `ensemble` command with --dev.",
        folder,
        DEV_VOTES,
    )
    return Calibration()
