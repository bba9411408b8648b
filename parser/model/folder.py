"""A saved model: a folder of JSON and safetensors, with no pickle."""

from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from parser.checksums import UNSEALED, is_intact_file, require_intact_file, sealed
from parser.config.files import changed
from parser.data.lexicon import Lexicon
from parser.data.vectors import Vectors
from parser.encoder.pretrained.encoder import MissingEncoderError
from parser.errors import DamageError, InputError
from parser.model.description import DESCRIPTION, FORMAT, VECTORS, WEIGHTS, preparation_in, read_description
from parser.model.model import Model
from parser.storage import write_atomically, write_json


def save_description(model: Model, folder: Path, training: dict[str, Any]) -> None:
    """Write all that stays the same during training."""
    description: dict[str, Any] = {
        "format": FORMAT,
        "config": model.config.model_dump(mode="json"),
        "training": training,
        "preparation": model.lexicon.preparation.model_dump(),
        "lexicon": model.lexicon.entries,
        "tuned_rows": model.tuned_rows,
    }
    if pretrained := model.network.encoder.embeddings.contextual:
        description["encoder_revision"] = pretrained.revision
    write_json(folder / DESCRIPTION, description)
    save_vectors(model, folder)


def save_vectors(model: Model, folder: Path) -> None:
    if model.vectors and not is_intact_file(folder / VECTORS):
        model.vectors.save(folder / VECTORS)


def save_weights(weights: dict[str, Tensor], folder: Path) -> None:
    write_atomically(folder / WEIGHTS, sealed(safetensors.torch.save(weights, UNSEALED)))


def load_model(folder: Path, device: torch.device, pretrained: str | None = None) -> Model:
    """`pretrained` is another location of its pretrained encoder."""
    config, description = read_description(folder)
    if pretrained is None:
        config = changed(config, {"pretrained_revision": description.get("encoder_revision")}, str(folder))
    else:
        config = changed(config, {"pretrained": pretrained, "pretrained_revision": None}, "--pretrained")
    if not (folder / WEIGHTS).exists():
        raise InputError(f"{folder} has no weights: its training has not finished an epoch.")
    vectors = None if config.vectors == "none" else Vectors.load(folder / VECTORS)
    try:
        lexicon = Lexicon(
            description["lexicon"], vectors.keys if vectors else (), preparation_in(description)
        )
        with torch.random.fork_rng([]):
            model = Model(config, lexicon, vectors, description["tuned_rows"])
    except MissingEncoderError as error:
        raise InputError(f"{error}\nIf the encoder has moved, give its place with --pretrained.") from None
    except (KeyError, RuntimeError) as error:
        raise DamageError(f"{folder} is damaged: {error}") from None
    load_weights(model, folder / WEIGHTS)
    model.network.to(device)
    return model


def load_weights(model: Model, path: Path) -> None:
    require_intact_file(path)
    try:
        model.network.load_stored_weights(safetensors.torch.load_file(path))
    except (RuntimeError, SafetensorError) as error:
        raise DamageError(f"{path} is damaged: {error}") from None
