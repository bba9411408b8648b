"""Our inner packages have everyday names, so a user's own `parser.py` may come first on the import path."""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

NAMES = ["parser", "search_spaces", "reports", "orchestration"]


def claim() -> None:
    """Import the inner packages from beside this one. Their `__init__` files are empty, so it is quick."""
    for name in NAMES:
        spec = PathFinder.find_spec(name, [str(Path(__file__).parents[1])])
        assert spec and spec.loader and spec.origin
        if name not in sys.modules:
            sys.modules[name] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])
        found = getattr(sys.modules[name], "__file__", None)
        if found is None or not Path(found).samefile(spec.origin):
            raise ImportError(
                f"arcsweep needs the module name `{name}`, which this program has given to "
                f"{found or 'a folder of its own'}. Rename that, or use the `arcsweep` command."
            )
