"""What torch makes of the GPUs that Ray has counted on a node. Ray knows neither memory nor driver."""

import logging
import warnings
from functools import cache

import ray
import torch
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

PATIENCE = 120  # seconds

log = logging.getLogger("arcsweep")


@cache
def card_memory(node: str, host: str) -> float | None:
    """The bytes of the node's smallest card: 0 if torch can use none, and None if no answer comes."""
    there = NodeAffinitySchedulingStrategy(node, soft=False)
    task = ray.remote(num_cpus=0, max_calls=1, max_retries=0)(look_at_cards).options(
        scheduling_strategy=there
    )
    try:
        memory, trouble = ray.get(task.remote(), timeout=PATIENCE)
    except RayError:
        return None
    if trouble:
        log.warning("The GPU of %s stays idle, and its cores train instead. %s", host, trouble)
    return memory


def look_at_cards() -> tuple[int, str | None]:
    if not torch.backends.cuda.is_built():
        return 0, f"Only CUDA is supported, and torch {torch.__version__} there is built without it."
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        try:
            torch.ones(1, device="cuda").add_(1).item()  # a card that is too old fails only in a kernel
        except RuntimeError as error:
            reason = str(said[0].message if said else error).strip().partition("\n")[0]
            return 0, f"Torch {torch.__version__} cannot use it: {reason}"
    cards = range(torch.cuda.device_count())
    return min(torch.cuda.get_device_properties(card).total_memory for card in cards), None
