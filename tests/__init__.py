import atexit
import os
import shutil
import tempfile
from pathlib import Path

if "PYTEST_XDIST_WORKER" in os.environ:  # processes that compile different kernels can mix up a shared cache
    own = tempfile.mkdtemp(prefix="arcsweep-kernels-")
    atexit.register(shutil.rmtree, own, ignore_errors=True)
    if (compiled := os.environ.get("NUMBA_CACHE_DIR")) and Path(compiled).is_dir():
        shutil.copytree(compiled, own, dirs_exist_ok=True)
    os.environ["NUMBA_CACHE_DIR"] = own
