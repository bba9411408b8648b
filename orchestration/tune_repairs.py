"""Two faults of Tune that show when results are large, as ours are with their checkpoints."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from ray.air.execution._internal.actor_manager import RayActorManager
from ray.exceptions import ObjectLostError, RayActorError


@contextmanager
def repaired_tune() -> Iterator[None]:
    failed, resolved = RayActorManager._actor_task_failed, RayActorManager._actor_task_resolved

    def on_failure(manager: RayActorManager, tracked_actor_task: Any, exception: Exception) -> None:
        """A host can go after an epoch has ended and before its result is fetched. Tune would crash."""
        if isinstance(exception, ObjectLostError):
            exception = RayActorError(error_msg="Its node died before its result was fetched.")
        failed(manager, tracked_actor_task, exception)

    def on_result(manager: RayActorManager, tracked_actor_task: Any, result: Any) -> None:
        """Tune would hold every epoch's result in the object store, then on disk, until the trial ends."""
        held = manager._tracked_actors_to_task_futures.get(tracked_actor_task._tracked_actor, set())
        held.intersection_update(manager._actor_task_events.get_futures())
        resolved(manager, tracked_actor_task, result)

    with patch.multiple(RayActorManager, _actor_task_failed=on_failure, _actor_task_resolved=on_result):
        yield
