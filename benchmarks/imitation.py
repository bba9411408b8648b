"""A device that computes on the CPU, and refuses what CUDA refuses: mixed devices, and `.numpy()`.

It counts its operations, reads and copies. Importing this changes torch for the whole process.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("imitation")
vars(torch.get_device_module("imitation"))["get_amp_supported_dtype"] = lambda: [torch.bfloat16]
vars(torch.cuda)["is_bf16_supported"] = lambda **_: False
DEVICE, aten = torch.device("imitation", 0), torch.ops.aten
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}  # indices may be the host's
COPIES = {aten._to_copy, aten.copy_}
WAITS = {aten._local_scalar_dense, aten.nonzero, aten.masked_select, aten._unique2, aten.equal}

counts: Counter[str] = Counter()


class OnDevice(Tensor):
    values: Tensor  # type: ignore[assignment]
    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    def __new__(cls, values: Tensor) -> "OnDevice":
        layout = values.shape, values.stride(), values.storage_offset()
        tensor = Tensor._make_wrapper_subclass(cls, *layout, dtype=values.dtype, device=DEVICE)
        tensor.values = values
        return tensor

    def numpy(self, *, force: bool = False) -> Any:
        raise TypeError("A tensor on the device has no NumPy array. Use Tensor.cpu() first.")

    def tolist(self) -> Any:
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        return _run(op, args, kwargs or {})


def _mapped(kind: type, change: Callable[[Any], Any], value: Any) -> Any:
    """With each `kind` in it changed. Torch's `tree_map_only` takes longer than most operations do."""
    if isinstance(value, kind):
        return change(value)
    if isinstance(value, dict):
        return {key: _mapped(kind, change, own) for key, own in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_mapped(kind, change, own) for own in value)
    return value


def _tensors_in(value: Any) -> list[Tensor]:
    found: list[Tensor] = []
    _mapped(Tensor, found.append, value)
    return found


def _run(op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    tensors = _tensors_in((args, kwargs))
    reads_device, target = any(isinstance(x, OnDevice) for x in tensors), kwargs.get("device")
    writes_device = reads_device if target is None else target.type == DEVICE.type
    if not (reads_device or writes_device):
        return op(*args, **kwargs)
    kind = op.overloadpacket
    if kind is aten.copy_:
        writes_device = isinstance(args[0], OnDevice)
    elif kind not in COPIES:
        operands = [args[0], *args[2:3]] if kind in INDEXING else tensors
        if (
            any(x.ndim and not isinstance(x, OnDevice) for x in operands if isinstance(x, Tensor))
            and reads_device
        ):
            raise RuntimeError(f"{op} expected all tensors to be on the same device.")
    is_masked = kind is aten.index and any(x.dtype == torch.bool for x in tensors[1:])
    counts["reads"] += kind in WAITS or is_masked or not writes_device
    if sent := sum(bool(x.ndim) and not isinstance(x, OnDevice) for x in tensors) * writes_device:
        is_queued = kwargs.get("non_blocking") or (kind is aten.copy_ and args[2:] == (True,))
        counts["queued copies" if is_queued else "blocking copies"] += sent
    counts["operations"] += not op.is_view
    plain, options = _mapped(OnDevice, lambda x: x.values, (args, kwargs))
    result = op(*plain, **options | ({} if target is None else {"device": torch.device("cpu")}))
    if not writes_device or result is None:
        return result
    return return_and_correct_aliasing(op, args, kwargs, _mapped(Tensor, OnDevice, result))


class _Operations(TorchDispatchMode):
    """Sees also those that make a tensor on the device out of none."""

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return _run(op, args, kwargs or {})


class _Functions(TorchFunctionMode):
    """Those that would go round the dispatcher, or need a kernel that a CPU lacks."""

    def __torch_function__(
        self, call: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if call in (torch.tensor, torch.as_tensor) and kwargs.get("device"):
            return call(*args, **kwargs | {"device": None}).to(kwargs["device"])
        if call is Tensor.new_tensor:
            return torch.tensor(args[1], dtype=kwargs.get("dtype", args[0].dtype)).to(args[0].device)
        if call in (Tensor.__getitem__, Tensor.__setitem__) and isinstance(args[0], OnDevice):
            parts = args[1] if isinstance(args[1], tuple) else (args[1],)
            index = tuple(torch.as_tensor(p) if hasattr(p, "__len__") else p for p in parts)
            values = [
                torch.tensor(v, dtype=args[0].dtype) if isinstance(v, float | int) else v for v in args[2:]
            ]
            return call(args[0], index, *values)
        if call is torch.lstm and isinstance(args[0], OnDevice):
            return _on_cpu(call, args)
        return call(*args, **kwargs)


def _on_cpu(call: Callable[..., Any], args: Any) -> Any:
    """As one operation, which is what cuDNN's LSTM is to the host."""
    if not all(isinstance(x, OnDevice) for x in _tensors_in(args)):
        raise RuntimeError("An LSTM expected all tensors to be on the same device.")
    counts["operations"] += 2  # with its backward pass
    return _mapped(Tensor, _Moved.apply, call(*_mapped(Tensor, _Moved.apply, args)))


class _Moved(torch.autograd.Function):
    """To the other side, uncounted."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        return x.values.clone() if isinstance(x, OnDevice) else OnDevice(x.detach().clone())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return _Moved.forward(ctx, gradient)


@contextmanager
def imitation() -> Iterator[torch.device]:
    with _Operations(), _Functions(), torch.autograd.set_multithreading_enabled(False):
        yield DEVICE
