"""A saved ensemble: a model folder whose description lists weights, with a model folder for each member."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch

from parser.checksums import is_intact_file
from parser.config.schema import Config
from parser.data.conllu.sentences import Sentence
from parser.decoding.dev import DevVotes, attachment_score, best_weights, is_same_dev, pooled_dev
from parser.errors import DamageError, InputError
from parser.evaluation.scores import universal
from parser.model.description import (
    DESCRIPTION,
    FORMAT,
    VECTORS,
    WEIGHTS,
    member_folder,
    read_any,
    read_description,
    single_models,
)
from parser.model.dev_votes import load_dev_votes, save_dev_votes, votes_on
from parser.model.ensemble import Ensemble
from parser.model.folder import load_model
from parser.model.predictor import Predictor
from parser.storage import replacing, write_json

LEAST_SHARED = 0.8  # of the relations of the model that knows fewer, subtypes aside

log = logging.getLogger("arcsweep")


class Joined(NamedTuple):
    """The scores are on dev, and None without it."""

    weights: list[float]
    members_las: list[float] | None
    las: float | None
    uas: float | None


def load_predictor(
    folder: Path,
    device: torch.device,
    beam: int | None = None,
    pretrained: str | None = None,
    fast_encoder: bool = False,
) -> Predictor:
    """Of either kind. `pretrained` is another location of the pretrained encoder."""
    weights = read_any(folder).get("weights")
    voters = [own for own, weight in zip(single_models(folder), weights or [1], strict=True) if weight]
    if not voters:
        raise DamageError(f"{folder / DESCRIPTION} is damaged: no member has a weight.")
    if pretrained is not None:
        require_one_encoder([read_description(own)[0] for own in voters])
    models = [load_model(own, device, pretrained) for own in voters]
    for model in models:
        model.beam = beam or model.beam
    if fast_encoder:
        inputs = [own for model in models if (own := model.network.encoder.embeddings.contextual)]
        if not inputs or device.type != "cpu":
            raise InputError("--fast-encoder is for a model with a pretrained encoder, on the CPU.")
        for own in inputs:
            own.encoder.round_products()
    return models[0] if weights is None else Ensemble(models, [weight for weight in weights if weight])


def require_one_encoder(configs: Sequence[Config]) -> None:
    encoders = {config.pretrained for config in configs if config.pretrained_use != "none"}
    if len(encoders) != 1:
        found = ", ".join(sorted(encoders)) or "none"
        raise InputError(f"--pretrained needs a model with one pretrained encoder, and this has: {found}.")


def require_joinable(models: Sequence[Path]) -> None:
    """They must be whole, and share a label scheme."""
    for folder in models:
        if not is_intact_file(folder / WEIGHTS):
            raise InputError(f"{folder / WEIGHTS} is damaged or missing.")
    lexicons = [read_description(folder)[1]["lexicon"] for folder in models]
    schemes = [(set(own.get("roots", ["root"])), set(map(universal, own["deprels"]))) for own in lexicons]
    for folder, (roots, deprels) in zip(models, schemes, strict=True):
        first_roots, first = schemes[0]
        if not roots & first_roots or len(deprels & first) < LEAST_SHARED * min(len(deprels), len(first)):
            raise InputError(
                f"{models[0]} and {folder} label their arcs differently, so they cannot vote together. "
                f"Only one of them has: {', '.join(sorted(deprels ^ first or roots ^ first_roots)[:8])}."
            )


def members_votes(
    models: Sequence[Path], dev: Sequence[Sentence] | None, device: torch.device
) -> list[DevVotes] | None:
    """On `dev`, or else on the one that all were trained with."""
    if dev is not None:
        return [votes_on(load_model(folder, device), dev) for folder in models]
    found: list[DevVotes] = []
    for folder in models:
        if (votes := load_dev_votes(folder)) is None:
            log.warning(
                "%s keeps no votes on dev, so all members get equal weights, and a weak one can do harm. "
                "To choose the weights, give --dev.",
                folder,
            )
            return None
        if found and not is_same_dev(found[0], votes):
            raise InputError(f"{models[0]} and {folder} had different dev sets. Give one for all with --dev.")
        found.append(votes)
    return found


def copy_members(models: Sequence[Path], folder: Path) -> None:
    for index, model in enumerate(models):
        for name in (DESCRIPTION, WEIGHTS, VECTORS):
            if (model / name).exists():
                with (model / name).open("rb") as old, replacing(member_folder(folder, index) / name) as new:
                    shutil.copyfileobj(old, new)


def join(
    folder: Path,
    count: int,
    votes: Sequence[DevVotes] | None,
    training: dict[str, Any],
    weights: list[float] | None = None,
) -> Joined:
    """Make an ensemble of the members that are in the folder. Its description is written last."""
    joined = Joined([1 / count] * count, None, None, None)
    if votes:
        weights = weights or best_weights(votes)
        dev, scores = pooled_dev(votes, weights), [attachment_score(own) for own in votes]
        joined = Joined(weights, scores, attachment_score(dev), attachment_score(dev, labelled=False))
        for index, own in enumerate(votes):
            save_dev_votes(own, member_folder(folder, index))
        save_dev_votes(dev, folder)
    write_json(folder / DESCRIPTION, {"format": FORMAT, "weights": joined.weights, "training": training})
    return joined
