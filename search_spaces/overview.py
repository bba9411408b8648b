"""What a space holds, and a few of its draws."""

from typing import Any

from pydantic import BaseModel

from parser.config.schema import Config, conditions_of
from search_spaces.balance import study_of
from search_spaces.files import Plan
from search_spaces.space import Params


class Overview(BaseModel):
    name: str
    description: str
    strategy: str
    trials: int
    seeds: int
    parameters: dict[str, dict[str, Any]]  # each as its file has it, with its conditions and its base
    draws: list[Params]


def overview(name: str, plan: Plan, draws: int, seed: int) -> Overview:
    """`draws` are the trials after the base config, as they would be drawn with no score known."""
    space, base = plan.space, plan.base.model_dump(mode="json")
    study = study_of(space, plan.base, seed)
    drawn = [study.draw() for _ in range(draws + 1)][1:] if draws else []
    return Overview(
        name=name,
        description=space.description,
        strategy=space.strategy,
        trials=plan.trials,
        seeds=space.seeds,
        parameters={
            key: {
                **parameter.model_dump(mode="json", exclude_defaults=True),
                **_conditions(key, parameter.when),
                "base": base[key],
                "description": Config.model_fields[key].description,
            }
            for key, parameter in space.parameters.items()
        },
        draws=[draw.params for draw in drawn if draw],
    )


def _conditions(key: str, own: dict[str, Any]) -> dict[str, Any]:
    """All of `when` must hold, and also one of `when_any` if there are any."""
    first, *others = conditions_of(key)
    return (
        {"when": own, "when_any": [first, *others]} if others else {"when": {**first, **own}, "when_any": []}
    )
