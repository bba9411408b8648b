"""All that a trainer needs to go on after an epoch, as one safetensors file."""

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from parser.checksums import UNSEALED, is_intact, sealed
from parser.errors import DamageError, InputError
from parser.model.description import HISTORY
from parser.model.network import stored_name
from parser.tagging.jackknife import TRAIN_TAGS
from parser.training.trainer import Trainer


def make_checkpoint(trainer: Trainer) -> bytes:
    tensors = {f"weights/{name}": tensor for name, tensor in trainer.network.stored_weights().items()}
    for name, parameter in trainer.network.named_parameters():
        for kind, tensor in trainer.optimizer.state.get(parameter, {}).items():
            tensors[f"optimizer/{stored_name(name)}/{kind}"] = tensor.cpu().contiguous()
    tensors |= {
        f"unaveraged/{stored_name(name)}": tensor.cpu() for name, tensor in trainer.averaging.others.items()
    }
    if trainer.train_tags is not None:
        tensors[TRAIN_TAGS] = torch.from_numpy(trainer.train_tags)
    tensors["history"] = torch.frombuffer(bytearray(HISTORY.dump_json(trainer.history)), dtype=torch.uint8)
    return sealed(safetensors.torch.save(tensors, UNSEALED))


def weights_in(checkpoint: bytes) -> bytes:
    """A checkpoint's weights alone, as a model folder stores them."""
    tensors = safetensors.torch.load(checkpoint).items()
    weights = {n.removeprefix("weights/"): t for n, t in tensors if n.startswith("weights/")}
    return sealed(safetensors.torch.save(weights, UNSEALED))


def restore(trainer: Trainer, checkpoint: bytes) -> None:
    """After a `DamageError`, the trainer may be half restored."""
    if not is_intact(checkpoint):
        raise DamageError("it was cut short, or has changed")
    try:
        _restore(trainer, checkpoint)
    except InputError:
        raise
    except (SafetensorError, KeyError, ValueError, RuntimeError) as error:  # in one that has no checksum
        raise DamageError(f"{error!s:.200}") from None


def _restore(trainer: Trainer, checkpoint: bytes) -> None:
    tensors = safetensors.torch.load(checkpoint)

    def under(prefix: str) -> dict[str, Tensor]:
        return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}

    trainer.network.load_stored_weights(under("weights/"))
    for name, parameter in trainer.network.named_parameters():
        if moments := under(f"optimizer/{stored_name(name)}/"):
            trainer.optimizer.state[parameter] = {
                k: t.to(trainer.device, copy=True) for k, t in moments.items()
            }
    for name, tensor in trainer.averaging.others.items():
        tensor.copy_(tensors[f"unaveraged/{stored_name(name)}"])
    if TRAIN_TAGS in tensors:
        trainer.train_tags = tensors[TRAIN_TAGS].numpy()
    trainer.history = HISTORY.validate_json(tensors["history"].numpy().tobytes())
