"""The one writer of finished model folders: weights, votes on dev, tokeniser, card and MLflow's files."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import torch

from orchestration.results.model_card import write_card
from orchestration.store.about import About
from parser.data.dataset import Dataset
from parser.decoding.dev import pooled_dev
from parser.model.description import (
    DESCRIPTION,
    EnsembleDescription,
    ModelFolder,
    StoredModel,
    member_folder,
    tokenizer_in,
)
from parser.model.dev_votes import save_dev_votes, votes_on
from parser.model.folder import copy_model, load_model
from parser.model.joining import Joined, join
from parser.model.mlflow_files import write_mlflow_files
from parser.records import write_record
from parser.storage import new_folder, write_atomically
from parser.text.training import TOKENIZER, trained_tokenizer
from parser.training.recipe import Recipe


def write_model(
    folder: Path, members: Sequence[StoredModel], joined: Joined, tokenizer: bytes | None, about: About
) -> None:
    """A new folder appears in one move. In one that exists, each file does, and the description comes last.

    Members that were trained where they belong stay there.
    """
    configs = [member.description.config for member in members]
    with nullcontext(folder) if folder.exists() else new_folder(folder, "Choose another.") as place:
        if tokenizer:
            write_atomically(place / TOKENIZER, tokenizer)
        scores = {"dev": {"uas": joined.uas, "las": joined.las}, **about.scores}
        write_card(place, configs, about.model_copy(update={"scores": scores}))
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
    write_model(folder, stored, joined, tokenizer, About.now([dataset.record]))
    return joined


def join_trained(
    folders: Sequence[Path], recipe: Recipe, dataset: Dataset, device: torch.device
) -> tuple[list[StoredModel], Joined]:
    """The members that a recipe has been trained into, with their weights."""
    members = [ModelFolder.read(folder).members[0] for folder in folders]
    votes = [votes_on(load_model(member, device), dataset.dev) for member in members]
    return members, join(votes, recipe.weights, recipe.objective, dataset.dev)
