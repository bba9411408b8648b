"""Hyperparameter search for neural transition-based dependency parsers.

The names in `__all__` are the whole public API. Each is imported on first use, so loading a model imports
no Ray or MLflow.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arcsweep._auto import auto
    from arcsweep._concluding import confirm, export, final, report, study
    from arcsweep._distilling import distill
    from arcsweep._evaluating import evaluate
    from arcsweep._folders import clean, status
    from arcsweep._inspecting import explain, spaces
    from arcsweep._parsing import Parser, load
    from arcsweep._parsing_files import parse
    from arcsweep._plugins import register_scoring, register_state_encoder
    from arcsweep._scoring import compare, download
    from arcsweep._serving import serve
    from arcsweep._spacy_loading import load_spacy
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
    "distill",
    "download",
    "ensemble",
    "evaluate",
    "explain",
    "export",
    "final",
    "load",
    "load_spacy",
    "parse",
    "register_scoring",
    "register_state_encoder",
    "report",
    "resume",
    "serve",
    "spaces",
    "status",
    "study",
    "sweep",
    "train",
    "ui",
]
_LIGHT = {  # by module, the names that the wheel arcsweep-parse has too
    "parser.errors": ["InputError", "RunError"],
    "._plugins": ["register_scoring", "register_state_encoder"],
    "._parsing": ["Parser", "load"],
    "._parsing_files": ["parse"],
    "._evaluating": ["evaluate"],
    "._serving": ["serve"],
    "._spacy_loading": ["load_spacy"],
}
_MODULES = _LIGHT | {
    "._scoring": ["compare", "download"],
    "._training": ["ensemble", "train"],
    "._inspecting": ["explain", "spaces"],
    "._folders": ["clean", "status"],
    "._sweeping": ["resume", "sweep", "ui"],
    "._concluding": ["confirm", "export", "final", "report", "study"],
    "._auto": ["auto"],
    "._distilling": ["distill"],
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'arcsweep' has no attribute {name!r}")
    importlib.import_module("arcsweep._inner_packages").claim()
    module = next(module for module, names in _MODULES.items() if name in names)
    if module not in _LIGHT and (wheels := importlib.import_module("arcsweep._distribution")).is_light():

        def refuse(*arguments: Any, **options: Any) -> None:
            raise __getattr__("InputError")(wheels.ADVICE)

        return refuse
    return getattr(importlib.import_module(module, __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
