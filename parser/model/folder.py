"""Between a model in memory and its files, which are JSON and safetensors, with no pickle."""

import math
import shutil
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from parser.checksums import UNSEALED, is_intact_file, require_intact_file, sealed
from parser.config.files import changed
from parser.config.schema import Config
from parser.data.dataset import Dataset
from parser.data.lexicon import Lexicon
from parser.data.vectors import Vectors
from parser.encoder.pretrained.hub import MissingEncoderError
from parser.errors import DamageError, InputError
from parser.model.description import (
    DESCRIPTION,
    VECTORS,
    WEIGHTS,
    Description,
    ModelFolder,
    StoredModel,
    Training,
)
from parser.model.ensemble import Ensemble
from parser.model.mlflow_files import write_mlflow_files
from parser.model.model import Model
from parser.model.predictor import Predictor
from parser.model.size import own_parameters
from parser.records import write_record
from parser.storage import replacing, write_atomically

SPARE_PARAMETERS = 5_000_000  # since a plugin's layers are counted as if they were built-in ones


def describe(model: Model, dataset: Dataset, seed: int, metric: str, last_epoch: float | None) -> Description:
    """All that stays the same during training."""
    pretrained = model.network.encoder.embeddings.contextual
    data = dataset.record.without_paths().model_copy(update={"kept_vectors": None})
    return Description(
        config=model.config,
        training=Training.model_validate(
            {"seed": seed, "last_epoch": last_epoch, "metric": metric, "data": data}
        ),
        encoder_revision=pretrained.revision if pretrained else None,
        lexicon=model.lexicon.entries,
        tuned_rows=model.tuned_rows,
        seen=dataset.seen,
    )


def begin_model(folder: Path, description: Description, vectors: Vectors | None) -> None:
    """Write what training does not change. With the first weights, the folder can parse."""
    write_record(folder / DESCRIPTION, description)
    write_mlflow_files(folder, [description.config])
    if vectors and description.config.vectors != "none" and not is_intact_file(folder / VECTORS):
        vectors.save(folder / VECTORS)


def copy_model(stored: StoredModel, folder: Path) -> None:
    """Its description is written last."""
    has_vectors = stored.description.config.vectors != "none"
    for source, name in [(stored.weights, WEIGHTS), *[(stored.vectors, VECTORS)] * has_vectors]:
        require_intact_file(source)
        with source.open("rb") as old, replacing(folder / name) as new:
            shutil.copyfileobj(old, new)
    write_record(folder / DESCRIPTION, stored.description)


def save_weights(weights: dict[str, Tensor], folder: Path) -> None:
    write_atomically(folder / WEIGHTS, sealed(safetensors.torch.save(weights, UNSEALED)))


def load_predictor(
    folder: Path,
    device: torch.device,
    beam: int | None = None,
    pretrained: str | None = None,
) -> Predictor:
    """A single model or an ensemble. `pretrained` is another location of the pretrained encoder."""
    return predictor_of(ModelFolder.read(folder), device, beam, pretrained)


def predictor_of(
    stored: ModelFolder, device: torch.device, beam: int | None = None, pretrained: str | None = None
) -> Predictor:
    weights = [weight / sum(stored.weights or [1]) for weight in stored.weights or [1]]
    voters = [member for member, weight in zip(stored.members, weights, strict=True) if weight]
    configs = [member.description.config for member in voters]
    encoders = {config.pretrained for config in configs if config.encoder_name}
    if pretrained is not None and len(encoders) != 1:
        found = ", ".join(sorted(encoders)) or "none"
        raise InputError(f"--pretrained needs a model with one pretrained encoder, and this has: {found}.")
    models = [load_model(member, device, pretrained) for member in voters]
    for model in models:
        model.beam = beam or model.beam
        inputs, config = model.network.encoder.embeddings.contextual, model.config
        if inputs and (config.pretrained_use, config.pretrained_precision) == ("tuned", "16-bit"):
            inputs.encoder.round_to_16_bits()
    return Ensemble(models, list(filter(None, weights))) if stored.weights else models[0]


def load_model(stored: StoredModel, device: torch.device, pretrained: str | None = None) -> Model:
    description, source = stored.description, str(stored.folder / DESCRIPTION)
    if pretrained is None:
        config = changed(description.config, {"pretrained_revision": description.encoder_revision}, source)
    else:
        changes = {"pretrained": pretrained, "pretrained_revision": None}
        config = changed(changed(description.config, {}, source), changes, "--pretrained")
    if not stored.weights.exists():
        raise InputError(f"{stored.folder} has no weights: its training has not finished an epoch.")
    vectors = None if config.vectors == "none" else Vectors.load(stored.vectors)
    keys, leading_spaces = vectors.keys if vectors else (), description.training.data.leading_spaces
    lexicon = Lexicon(description.lexicon, keys, leading_spaces)
    try:
        _require_stored_size(config, lexicon, stored.weights)
        with torch.random.fork_rng([]):
            model = Model(config, lexicon, vectors, description.tuned_rows)
    except MissingEncoderError as error:
        raise InputError(f"{error}\nIf the encoder has moved, give its place with --pretrained.") from None
    except (IndexError, RuntimeError, SafetensorError) as error:
        raise DamageError(f"{source} or {stored.weights} is damaged: {error!s:.400}") from None
    load_weights(model, stored.weights)
    model.network.to(device)
    return model


def load_weights(model: Model, path: Path) -> None:
    require_intact_file(path)
    try:
        weights = safetensors.torch.load_file(path)
        if not all(tensor.sum().isfinite() for tensor in weights.values()):
            raise RuntimeError("a weight is not a finite number.")
        model.network.load_stored_weights(weights)
    except (RuntimeError, SafetensorError) as error:
        raise DamageError(f"{path} is damaged, or does not fit its config: {error!s:.400}") from None


def _require_stored_size(config: Config, lexicon: Lexicon, weights: Path) -> None:
    """Before the network is made, so that a description cannot claim more memory than its weights fill."""
    with safe_open(weights, "pt") as file:
        stored = sum(math.prod(file.get_slice(name).get_shape()) for name in file.keys())  # noqa: SIM118
    if "word_dim" not in config.applicable():
        config = config.model_copy(update={"word_dim": 1})
    if (claimed := own_parameters(config, lexicon)) > 2 * stored + SPARE_PARAMETERS:
        raise RuntimeError(f"the config has {claimed:,} parameters, and {stored:,} are stored.")
