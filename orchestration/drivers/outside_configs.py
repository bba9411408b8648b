"""Configs that the user brings to a sweep, as trials or as rivals, checked against its data."""

from collections.abc import Sequence
from pathlib import Path

from orchestration.store.sweep_ledger import Definition
from parser.config.files import changed, load_config
from parser.config.schema import Config
from parser.data.dataset import Dataset
from parser.encoder.pretrained.encoder import require_encoder
from parser.errors import InputError


def outside_configs(
    names: Sequence[str | Path], definition: Definition, datasets: Sequence[Dataset]
) -> list[tuple[str, Config]]:
    """Each with a name to show. They keep their own epochs, and read the vectors that the sweep has kept."""
    short = [Path(name).name for name in names]
    return [
        (own if short.count(own) == 1 else str(name), _checked(name, definition, datasets))
        for name, own in zip(names, short, strict=True)
    ]


def _checked(name: str | Path, definition: Definition, datasets: Sequence[Dataset]) -> Config:
    config, base, has_vectors = load_config(name), definition.base, "vectors" in definition.data.checksums
    if config.vectors == "auto":
        config = changed(config, {"vectors": "frozen" if has_vectors else "none"})
    if config.vectors != "none" and not has_vectors:
        raise InputError(f"{name} has `vectors: {config.vectors}`, and the sweep has no vectors.")
    if (config.tags == "gold") != (base.tags == "gold"):
        raise InputError(
            f"{name} has `tags: {config.tags}`, and the sweep `tags: {base.tags}`. "
            "Gold tags add several points, so the two cannot be compared."
        )
    for dataset in datasets:
        dataset.require_usable(config)
    if config.pretrained_use != "none":
        require_encoder(config.pretrained, config.pretrained_revision, *(own.words for own in datasets))
    return changed(config, {"keep_vectors": base.keep_vectors})
