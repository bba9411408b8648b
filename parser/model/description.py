"""What a model folder says of itself. Reading it needs no torch."""

from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from safetensors import SafetensorError, safe_open

from parser.checksums import is_intact_file
from parser.config.documents import validated
from parser.config.schema import Config
from parser.data.preparation import Preparation
from parser.errors import InputError
from parser.evaluation.history import Epoch
from parser.evaluation.objective import LAS
from parser.storage import read_versioned

FORMAT = 2  # which adds ensembles, `preparation`, `encoder_revision`, and `roots` in the lexicon
DESCRIPTION, WEIGHTS, VECTORS = "model.json", "weights.safetensors", "vectors.safetensors"
CHECKPOINT = "checkpoint.safetensors"
HISTORY = TypeAdapter(list[Epoch])  # as a checkpoint holds it


def read_any(folder: Path) -> dict[str, Any]:
    """The description of a single model or of an ensemble."""
    if not (folder / DESCRIPTION).is_file():
        raise InputError(f"{folder} is not a model folder: it has no {DESCRIPTION}.")
    return read_versioned(folder / DESCRIPTION, FORMAT)


def read_description(folder: Path) -> tuple[Config, dict[str, Any]]:
    if "weights" in (description := read_any(folder)):
        raise InputError(f"{folder} holds an ensemble, and not a single model.")
    return validated(Config, description.get("config"), str(folder / DESCRIPTION)), description


def preparation_in(record: dict[str, Any]) -> Preparation:
    return validated(Preparation, record.get("preparation", {}), "preparation")


def member_folder(folder: Path, index: int) -> Path:
    return folder / "members" / str(index)


def single_models(folder: Path) -> list[Path]:
    """The members of an ensemble, or else the folder itself."""
    weights = read_any(folder).get("weights")
    return [folder] if weights is None else [member_folder(folder, index) for index in range(len(weights))]


def is_trained(folder: Path) -> bool:
    """Whether its weights are whole, and no checkpoint shows that training has further to go."""
    if "weights" in read_any(folder):
        return True  # an ensemble is described last
    if not is_intact_file(folder / WEIGHTS):
        return False
    try:
        with safe_open(folder / CHECKPOINT, "numpy") as checkpoint:
            history = HISTORY.validate_json(checkpoint.get_tensor("history").tobytes())
    except (FileNotFoundError, SafetensorError, ValidationError):
        return True  # it cannot be trained further
    return LAS.is_finished(history, read_description(folder)[0])
