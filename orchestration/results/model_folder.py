"""The one writer of finished model folders: weights, votes on dev, tokeniser, card and MLflow's files."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch

from orchestration.results.model_card import write_card
from orchestration.store.about import About
from parser.data.conllu.sentences import Sentence
from parser.data.dataset import Dataset
from parser.decoding.dev import pooled_dev
from parser.devices import cpu_threads
from parser.evaluation.scores import column_scores
from parser.model.credits import credits_of
from parser.model.description import (
    DESCRIPTION,
    EnsembleDescription,
    ModelFolder,
    StoredModel,
    member_folder,
    tokenizer_in,
)
from parser.model.dev_votes import save_dev_votes, votes_on
from parser.model.fillable import COLUMNS
from parser.model.folder import copy_model, load_model, predictor_of
from parser.model.joining import Joined, join
from parser.model.mlflow_files import write_mlflow_files
from parser.model.predictor import Request
from parser.records import write_record
from parser.storage import new_folder, write_atomically
from parser.text.training import TOKENIZER, trained_tokenizer
from parser.training.recipe import Recipe
from parser.training.timing import SPEED_WORDS, sample_of, speed_on


def write_model(
    folder: Path,
    members: Sequence[StoredModel],
    joined: Joined,
    tokenizer: bytes | None,
    about: About,
    dev: Sequence[Sentence],
) -> None:
    """A new folder appears in one move. In one that exists, each file does, and the description comes last.

    Members that were trained where they belong stay there. The card's figures are from `dev`, if any.
    """
    configs = [member.description.config for member in members]
    with nullcontext(folder) if folder.exists() else new_folder(folder, "Choose another.") as place:
        if tokenizer:
            write_atomically(place / TOKENIZER, tokenizer)
        scores = {"dev": {"uas": joined.uas, "las": joined.las}, **about.scores}
        found = _measures(ModelFolder(place, [*members], joined.weights if members[1:] else None), dev)
        write_card(place, configs, about.model_copy(update={"scores": scores, **found}))
        for index, (member, votes) in enumerate(zip(members, joined.votes, strict=True)):
            own = member_folder(place, index) if members[1:] else place
            save_dev_votes(votes, own)
            write_mlflow_files(own, [member.description.config])
            if member.folder != own:
                copy_model(member, own)
        if members[1:]:
            save_dev_votes(pooled_dev(joined.votes, joined.weights), place)
            write_mlflow_files(place, configs)
            write_record(place / DESCRIPTION, EnsembleDescription(weights=joined.weights))


def _measures(model: ModelFolder, dev: Sequence[Sentence]) -> dict[str, Any]:
    voters = [own for own, weight in zip(model.members, model.weights or [1], strict=True) if weight]
    found: dict[str, Any] = {"credits": credits_of([member.description for member in voters])}
    parser, sample = predictor_of(model, torch.device("cpu")), sample_of(dev, SPEED_WORDS)
    filled = [column for column in COLUMNS if column in parser.fillable]
    with cpu_threads(1):
        scores = column_scores(sample, list(parser.parse(sample, Request(fill=filled))))
    found["columns"] = {column.lower(): scores.get(column.lower()) for column in filled}
    return found | {"words_per_second": speed_on(parser, dev, rounds=1) if dev else None}


def finish_training(
    folder: Path,
    members: Sequence[Path],
    recipe: Recipe,
    dataset: Dataset,
    device: torch.device,
    inherited: bytes | None = None,
) -> Joined:
    """For `train`. The model has its parent's tokeniser, `inherited`, only until it has trained its own."""
    tokenizer = tokenizer_in(folder) or inherited
    if recipe.tokenizer and tokenizer == inherited:
        tokenizer = trained_tokenizer(dataset.train, dataset.dev)
    stored, joined = join_trained(members, recipe, dataset, device)
    write_model(folder, stored, joined, tokenizer, About.now([dataset.record]), dataset.dev)
    return joined


def join_trained(
    folders: Sequence[Path], recipe: Recipe, dataset: Dataset, device: torch.device
) -> tuple[list[StoredModel], Joined]:
    """The members that a recipe has been trained into, with their weights."""
    members = [ModelFolder.read(folder).members[0] for folder in folders]
    votes = [votes_on(load_model(member, device), dataset.dev) for member in members]
    return members, join(votes, recipe.weights, recipe.objective, dataset.dev)
