"""The decorators that make a function a Numba kernel, and the cache that its machine code is kept in.

Numba's own cache notices a change only in a kernel's own file, though the code holds every kernel that it
calls, and two processes that add to it at once can mix up their entries. Numba has no setting for either,
so this is the one file that reaches into its internals.
tests/parser/kernels/test_cache.py tells when it can stop.
"""

import hashlib
import logging
import os
import pickle
import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from filelock import FileLock
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.types import unliteral

from parser.clock import clock
from parser.storage import user_cache

PACKAGE = Path(__file__).parents[1]
IMPORT = re.compile(rb"^from parser\.([\w.]+) import", re.MULTILINE)

log = logging.getLogger("arcsweep")
settings: Any = numba.config
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    return _compiled(function)


def shared_kernel(function: Function) -> Function:
    """For one that several threads run at once."""
    return _compiled(function, nogil=True)


def fast_kernel(function: Function) -> Function:
    """Sums may be reordered and divisions go unchecked, so that loops are vectorised."""
    return _compiled(function, fastmath={"contract", "reassoc"}, error_model="numpy")


def fast_leaf_kernel(function: Function) -> Function:
    """As `fast_kernel` and `leaf_kernel` together."""
    return _compiled(function, fastmath={"contract", "reassoc"}, error_model="numpy", _nrt=False)


def leaf_kernel(function: Function) -> Function:
    """For one that makes no array. Counting references to its arguments would cost more than its work."""
    return _compiled(function, _nrt=False)


@cache
def cache_folder() -> Path | None:
    """In the first place that can be written to. With none, every process compiles for itself."""
    places = [Path(__file__).with_name("__pycache__"), user_cache()]
    if settings.CACHE_DIR:
        places.insert(0, Path(settings.CACHE_DIR))
    name = f"kernels-{_fingerprint()}"
    for place in places:
        with suppress(OSError):
            (place / name).mkdir(parents=True, exist_ok=True)
            if os.access(place / name, os.W_OK):
                return place / name
    return None


def _fingerprint() -> str:
    """Of the files with kernels, those that they take constants from, and what Numba's key lacks."""
    sources = {path: path.read_bytes() for path in PACKAGE.rglob("[!.]*.py")}
    users = [path for path, text in sources.items() if __name__.encode() + b" import" in text]
    modules = {name.decode().replace(".", "/") for path in users for name in IMPORT.findall(sources[path])}
    digest = hashlib.sha256(f"{numba.__version__} {settings.BOUNDSCHECK}".encode())
    for path in sorted({*users, *(PACKAGE / f"{module}.py" for module in modules)} & set(sources)):
        digest.update(sources[path])
    return digest.hexdigest()[:16]


def _compiled(function: Function, **options: Any) -> Function:
    if settings.DISABLE_JIT:
        return function
    options |= {"nopython": True, "no_cfunc_wrapper": True}
    dispatcher: Any = _CalledByPython(function, targetoptions=options)
    dispatcher.inner = _CalledByKernels(function, targetoptions=options | {"no_cpython_wrapper": True})
    if folder := cache_folder():
        dispatcher._cache = _LockedCache(function, folder, is_inner=False)
        dispatcher.inner._cache = _LockedCache(function, folder, is_inner=True)
    return dispatcher


@cache
def _tell_of_first_use(folder: Path) -> None:
    if not any(folder.rglob("*.nbi")):
        log.info("Compiling the parser for this machine. That is done once, and takes about half a minute.")


class _OffTheClock(event.Listener):
    def __init__(self) -> None:
        self.compilations: list[ExitStack] = []  # each inside the one before

    def on_start(self, started: Any) -> None:
        self.compilations.append(stack := ExitStack())
        stack.enter_context(clock.stopped())

    def on_end(self, ended: Any) -> None:
        self.compilations.pop().close()


event.register("numba:compile", _OffTheClock())


class _CalledByPython(CPUDispatcher):
    """Kernels call its twin, which lacks the code to unpack Python's objects: that is slow to compile."""

    inner: Any

    @property
    def _numba_type_(self) -> Any:
        return self.inner._numba_type_


class _CalledByKernels(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Numba would compile it again for each constant that it is called with."""
        return super().get_call_template(
            tuple(map(unliteral, args)), {name: unliteral(kind) for name, kind in kws.items()}
        )


class _LockedCache(FunctionCache):
    """One process at a time reads or writes an entry. An entry that cannot be used is compiled again."""

    def __init__(self, function: Callable[..., Any], folder: Path, is_inner: bool) -> None:
        self.lock, self.is_inner = folder / ".lock", is_inner
        before, settings.CACHE_DIR = settings.CACHE_DIR, str(folder)
        try:
            super().__init__(function)
        finally:
            settings.CACHE_DIR = before

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return *super()._index_key(signature, codegen), self.is_inner

    def load_overload(self, signature: Any, context: Any) -> Any:
        _tell_of_first_use(self.lock.parent)
        with suppress(OSError), FileLock(self.lock):
            try:
                rtsys.initialize(
                    context
                )  # Numba would also import all that compiling needs, for most of a second
                return self._load_overload(signature, context)
            except (EOFError, pickle.UnpicklingError):
                self.flush()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError), FileLock(self.lock):
            super().save_overload(signature, compiled)
