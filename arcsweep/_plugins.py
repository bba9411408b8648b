"""The API for users' own scoring functions and state encoders."""

import importlib.util
import sys
import traceback
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from typing import TypeVar

from arcsweep._arguments import Location, path
from parser.config.registry import register
from parser.errors import InputError

Module = TypeVar("Module", bound=type)


def register_scoring(name: str) -> Callable[[Module], Module]:
    """Make an `nn.Module` class a value of the option `scoring`.

    It is built as `cls(width)`, and maps queries and keys, each [pairs, width], to scores [pairs].
    """
    return _registering("scoring", name)


def register_state_encoder(name: str) -> Callable[[Module], Module]:
    """Make an `nn.Module` class a value of the option `state`.

    It is built as `cls(token_width)`, sets `self.width`, and maps a batch of states to [states, self.width].
    The batch has the methods `stack`, `buffer`, `finished` and `sentence`: see docs/guides/plugins.md.
    """
    return _registering("state", name)


def _registering(key: str, name: str) -> Callable[[Module], Module]:
    from torch import nn

    if not isinstance(name, str):
        raise InputError(f'Give the new `{key}` a name, as in @arcsweep.register_scoring("cosine").')

    def decorate(module: Module) -> Module:
        if not (isinstance(module, type) and issubclass(module, nn.Module)):
            raise InputError(f"`{key}: {name}` must be a subclass of torch.nn.Module, not {module!r}.")
        register(key, name, module)
        return module

    return decorate


def run_plugin(file: Location) -> None:
    """Import a file under a name of its own, so that it may be called anything."""
    source = path(file).resolve()
    if not source.is_file():
        raise InputError(f"--plugin {file} is not a file.")
    loader = SourceFileLoader(f"arcsweep_plugin_{len(sys.modules)}", str(source))
    spec = importlib.util.spec_from_loader(loader.name, loader)
    assert spec
    module = sys.modules[loader.name] = importlib.util.module_from_spec(spec)
    try:
        loader.exec_module(module)
    except Exception as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(source)]
        place = f", line {lines[-1]}" if lines else ""
        raise InputError(f"{file}{place}: {type(error).__name__}: {error}") from error
