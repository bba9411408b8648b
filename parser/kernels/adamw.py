"""Torch's fused AdamW step, without its optimiser classes.

Those import torch's compiler, which takes seconds, and start CUDA even when all weights are on the CPU.
"""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw

BETA1, EPSILON = 0.9, 1e-8


class AdamW:
    def __init__(self, beta2: float) -> None:
        self.beta2 = beta2
        self.state: dict[Tensor, dict[str, Tensor]] = {}  # by parameter, under the names that torch gives

    def state_of(self, parameter: Tensor) -> dict[str, Tensor]:
        if parameter not in self.state:
            moments = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
            self.state[parameter] = {"step": torch.zeros((), device=parameter.device), **moments}
        return self.state[parameter]

    @torch.no_grad()
    def step(self, parameters: Iterable[Tensor], lr: float, weight_decay: float = 0.0) -> None:
        """Use the gradients of those parameters that have one, and clear them."""
        gradients = {parameter: parameter.grad for parameter in parameters if parameter.grad is not None}
        states = [self.state_of(parameter) for parameter in gradients]
        first, second, steps = (
            [state[name] for state in states] for name in ("exp_avg", "exp_avg_sq", "step")
        )
        adamw(
            list(gradients),
            list(gradients.values()),
            first,
            second,
            [],
            steps,
            fused=True,
            amsgrad=False,
            beta1=BETA1,
            beta2=self.beta2,
            lr=lr,
            weight_decay=weight_decay,
            eps=EPSILON,
            maximize=False,
        )
        for parameter in gradients:
            parameter.grad = None
