"""From a recipe and what a command changes in it, to what `train` or `final` trains, and on what."""

from collections.abc import Mapping
from typing import Any

from arcsweep._arguments import data_flags
from parser.config.files import all_changed, require_vectors_used, settle_vectors
from parser.data.dataset import Dataset, Parent
from parser.data.description import Data
from parser.errors import InputError
from parser.text.sampling import read_sources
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
    configs = all_changed(recipe.configs, changes)
    if not parent:
        uses = [settle_vectors(config, bool(data.vectors or data.text)).vectors for config in configs]
        were_dropped = recipe.data and ("vectors" in recipe.data.checksums or "text" in recipe.data.credits)
        if (data.vectors or data.text) and not were_dropped:  # by the search that gave the recipe
            require_vectors_used(uses, "--vectors" if data.vectors else "--text")
    data = data.resuming(begun.data) if begun and begun.data else data
    dataset = read_sources(data, max(config.keep_vectors for config in configs), parent)
    parts = recipe.data.differences(dataset.record) if recipe.data else []
    if parts and not data_flags(flags) and not parent:
        raise InputError(
            f"The data is not as the recipe has it, in its {' and '.join(parts)}. "
            "To train on it as it is, name it with --treebank or --train."
        )
    configs = [settle_vectors(config, dataset.vectors is not None) for config in configs]
    return recipe.with_configs(configs).with_data(dataset.record), dataset
