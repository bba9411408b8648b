import atexit
import os
import shutil
import tempfile

if "PYTEST_XDIST_WORKER" in os.environ:  # processes that compile different kernels can mix up a shared cache
    os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="arcsweep-kernels-")
    atexit.register(shutil.rmtree, os.environ["NUMBA_CACHE_DIR"], ignore_errors=True)
