"""Configs that did well on other treebanks, and then configs near the leaders."""

from functools import cache
from pathlib import Path

import numpy as np
import yaml
from pydantic import BaseModel

from parser.config.files import load_config
from search_spaces.space import Params
from search_spaces.strategies.local import Local
from search_spaces.strategies.strategy import Progress

LEARNED = Path(__file__).with_name("portfolio.yaml")


class Learned(BaseModel):
    entries: dict[str, Params]  # changes to `default`, in the order in which they are tried
    over_an_encoder: Params  # further changes, where a pretrained encoder is searched


@cache
def learned() -> Learned:
    return Learned.model_validate(yaml.safe_load(LEARNED.read_bytes()))


class Portfolio(Local):
    def values(self, progress: Progress, rng: np.random.Generator, attempt: int) -> Params:
        entries = self._untried_entries(progress)
        return entries[attempt] if attempt < len(entries) else super().values(progress, rng, attempt)

    def _untried_entries(self, progress: Progress) -> list[Params]:
        """Each gives every parameter the value that is nearest to the entry's own."""
        parameters, tried = self.space.parameters, [trial.draw.params for trial in progress.known]
        default = load_config("default").model_dump(mode="json") | {"epochs": None}
        encoder = learned().over_an_encoder if "pretrained_use" in parameters else {}
        entries = [
            {
                key: parameter.nearest((default | changes | encoder)[key])
                for key, parameter in parameters.items()
            }
            for changes in learned().entries.values()
        ]
        return [values for values in entries if self.space.searched_in(progress.base | values) not in tried]
