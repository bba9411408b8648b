"""A model's votes on dev, which its folder keeps for confidence and for ensembles. They hold no words."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from safetensors import SafetensorError

from parser.checksums import UNSEALED, is_intact_file, sealed
from parser.data.batching import batch_by_length
from parser.data.conllu.sentences import Sentence
from parser.decoding.confidence import Calibration
from parser.decoding.dev import DevBatch, DevVotes
from parser.decoding.votes import Labels, Votes
from parser.devices import flushed_denormals
from parser.errors import InputError, interruptible
from parser.evaluation.scores import universal
from parser.migrations import lifted, stamped
from parser.model.predictor import Predictor
from parser.storage import write_atomically

DEV_VOTES = "dev-votes.safetensors"
BATCH_WORDS = 500  # part of the format: the batches of an ensemble's members must agree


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
    header = stamped(DEV_VOTES, {"batches": len(dev), "labels": dev[0].votes.labels, "names": names.tolist()})
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    stored = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    write_atomically(folder / DEV_VOTES, sealed(safetensors.numpy.save(stored, UNSEALED)))


def load_dev_votes(folder: Path) -> DevVotes | None:
    """None if they are missing or damaged."""
    if not is_intact_file(folder / DEV_VOTES):
        return None
    try:
        arrays = safetensors.numpy.load_file(folder / DEV_VOTES)
        header = lifted(DEV_VOTES, json.loads(arrays["header"].tobytes()), folder / DEV_VOTES)
        labels, names, found = Labels(*header["labels"]), np.array(header["names"]), []
        for i in range(header["batches"]):
            fields = {name: arrays[f"{i}/{name}"] for name in Votes._fields[1:-1]}
            votes = Votes(labels, **fields, path=arrays.get(f"{i}/path"))
            found.append(DevBatch(votes, arrays[f"{i}/gold_heads"], names[arrays[f"{i}/gold_deprels"]]))
    except (LookupError, TypeError, SafetensorError, json.JSONDecodeError):
        return None
    return found or None


def calibration_of(folder: Path) -> Calibration:
    if (dev := load_dev_votes(folder)) is None:
        raise InputError(
            f"{folder} has no whole {DEV_VOTES}, without which its confidence would be no true chance. "
            f"For a copy that has one: arcsweep ensemble {shlex.quote(str(folder))} --dev FILE --out NEW"
        )
    return Calibration.fit(dev)
