"""Training one model in this process, with neither Ray nor MLflow."""

from pathlib import Path

import torch

from orchestration.results.model_folder import finish_training
from parser.data.dataset import Dataset
from parser.evaluation.history import Epoch
from parser.model.description import tokenizer_in
from parser.training.continuing import Start
from parser.training.into_folder import Watcher, trained_into
from parser.training.recipe import Recipe
from parser.training.run import Run


def train_single(
    folder: Path,
    recipe: Recipe,
    dataset: Dataset,
    start: Start | None,
    device: torch.device,
    resume: bool,
    watcher: Watcher,
) -> list[Epoch]:
    [member] = recipe.members
    run = Run(member.config, dataset.corpus.id, member.seed, recipe.objective, member.last_epoch, start)
    with trained_into(folder, run, dataset, device, resume, watcher) as history:
        finish_training(
            folder, [folder], recipe, dataset, device, tokenizer_in(start.folder) if start else None
        )
    return history
