"""The three places where Ray has no public setting for what we need.

pyproject.toml names the versions that they were tested with, and
tests/orchestration/execution/test_ray_internals.py tells when each can go.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from unittest.mock import patch

from ray._private import ray_constants, worker


@contextmanager
def adjusted_ray(on_loopback: bool, on_message: Callable[[str], None]) -> Iterator[None]:
    """Ray reads the variables for the first two on import, which in a user's program may be long past."""
    with (
        patch.object(
            ray_constants, "ENABLE_RAY_CLUSTER", ray_constants.ENABLE_RAY_CLUSTER and not on_loopback
        ),
        patch.object(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),  # it aborts on SIGTERM
        # Ray tells of a lost worker on standard output, where our results go, even without `log_to_driver`.
        patch.object(
            worker, "print_to_stdstream", lambda data, ignore_prefix: on_message("\n".join(data["lines"]))
        ),
    ):
        yield
