"""Hyperparameter search for neural transition-based dependency parsers.

The names in `__all__` are the whole public API. Each is imported on first use, so loading a model imports
no Ray or MLflow.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arcsweep._parsing import Parser, download, evaluate, load, parse, train
    from arcsweep._sweeping import export, final, resume, status, sweep, ui
    from parser.errors import InputError, RunError

__all__ = [
    "InputError",
    "Parser",
    "RunError",
    "download",
    "evaluate",
    "export",
    "final",
    "load",
    "parse",
    "resume",
    "status",
    "sweep",
    "train",
    "ui",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'arcsweep' has no attribute {name!r}")
    importlib.import_module("arcsweep._inner_packages").claim()
    modules = map(importlib.import_module, ["parser.errors", "arcsweep._parsing", "arcsweep._sweeping"])
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
