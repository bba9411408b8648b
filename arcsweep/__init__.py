"""Hyperparameter search for neural transition-based dependency parsers.

The names in `__all__` are the whole public API. Each is imported on first use, so loading a model imports
no Ray or MLflow.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arcsweep._auto import auto
    from arcsweep._concluding import confirm, export, final, report
    from arcsweep._folders import clean, status
    from arcsweep._inspecting import explain, spaces
    from arcsweep._parsing import Parser, load, parse
    from arcsweep._plugins import register_scoring, register_state_encoder
    from arcsweep._scoring import compare, download, evaluate
    from arcsweep._sweeping import resume, sweep, ui
    from arcsweep._training import ensemble, train
    from parser.errors import InputError, RunError

__all__ = [
    "InputError",
    "Parser",
    "RunError",
    "auto",
    "clean",
    "compare",
    "confirm",
    "download",
    "ensemble",
    "evaluate",
    "explain",
    "export",
    "final",
    "load",
    "parse",
    "register_scoring",
    "register_state_encoder",
    "report",
    "resume",
    "spaces",
    "status",
    "sweep",
    "train",
    "ui",
]
_MODULES = [
    "parser.errors",
    "._plugins",
    "._parsing",
    "._scoring",
    "._training",
    "._inspecting",
    "._folders",
    "._sweeping",
    "._concluding",
    "._auto",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'arcsweep' has no attribute {name!r}")
    importlib.import_module("arcsweep._inner_packages").claim()
    modules = (importlib.import_module(module, __name__) for module in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
