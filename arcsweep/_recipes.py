"""From a recipe and what a command changes in it, to what `train` or `final` trains, and on what."""

from collections.abc import Mapping
from typing import Any

from arcsweep._arguments import data_flags
from parser.config.files import all_changed, settle_vectors
from parser.data.dataset import Dataset, Parent, read_dataset
from parser.data.description import Data
from parser.errors import InputError
from parser.training.recipe import Recipe


def with_dataset(
    recipe: Recipe,
    changes: Mapping[str, Any],
    data: Data,
    flags: Mapping[str, Any],
    begun: Recipe | None,
    parent: Parent | None = None,
) -> tuple[Recipe, Dataset]:
    """`begun` is the recipe of the folder that is resumed."""
    has_vectors = (parent.vectors if parent else data.vectors) is not None
    configs = [settle_vectors(config, has_vectors) for config in all_changed(recipe.configs, changes)]
    data = data.resuming(begun.data) if begun and begun.data else data
    dataset = read_dataset(data, max(config.keep_vectors for config in configs), parent)
    parts = recipe.data.differences(dataset.record) if recipe.data else []
    if parts and not data_flags(flags) and not parent:
        raise InputError(
            f"The data is not as the recipe has it, in its {' and '.join(parts)}. "
            "To train on it as it is, name it with --treebank or --train."
        )
    return recipe.with_configs(configs).with_data(dataset.record), dataset
