"""Taking users' registered classes to the workers, which may not have the files that define them."""

import sys
from contextlib import ExitStack

from ray import cloudpickle

from parser.config.registry import REGISTERED
from parser.errors import InputError


def pack_plugins() -> bytes:
    """The classes with all that they use of their own modules. What those import must be installed."""
    names = {module.__module__ for registered in REGISTERED.values() for module in registered.values()}
    with ExitStack() as stack:
        for name in names & set(sys.modules):
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        try:
            return cloudpickle.dumps(REGISTERED)
        except (TypeError, cloudpickle.pickle.PicklingError) as error:
            raise InputError(f"A registered class cannot be sent to the workers: {error}") from None


def unpack_plugins(packed: bytes) -> None:
    REGISTERED.update(cloudpickle.loads(packed))
