"""Why each patch in ray_internals.py is needed. When a test fails, its patch can go."""

import inspect

import pytest
import ray
from ray._private import ray_constants, worker


@pytest.mark.parametrize(
    ("constant", "variable"),
    [
        ("ENABLE_RAY_CLUSTER", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"),
        ("RAY_DISABLE_FAILURE_SIGNAL_HANDLER", "RAY_DISABLE_FAILURE_SIGNAL_HANDLER"),
    ],
)
def test_ray_reads_a_setting_only_as_it_is_imported(constant, variable, monkeypatch):
    before = getattr(ray_constants, constant)
    monkeypatch.setenv(variable, str(int(not before)))
    assert variable in inspect.getsource(ray_constants) and getattr(ray_constants, constant) is before
    assert not [
        name for name in inspect.signature(ray.init).parameters if "signal" in name or "loopback" in name
    ]


def test_ray_prints_of_lost_workers_whatever_log_to_driver_says():
    listener = inspect.getsource(worker.listen_error_messages)
    assert "print_to_stdstream" in listener and "log_to_driver" not in listener
