"""A probe for each source of data, then configs that did well elsewhere, and then ones near the leaders."""

from functools import cache, partial
from pathlib import Path

import numpy as np
import yaml
from pydantic import BaseModel

from parser.config.files import load_config
from parser.config.schema import Config
from search_spaces.sources import favoured, probes_of
from search_spaces.space import Params
from search_spaces.strategies.local import TRIES, Local
from search_spaces.strategies.strategy import Progress
from search_spaces.trials import Trial

LEARNED = Path(__file__).with_name("portfolio.yaml")
OVER_AN_ENCODER = Path(__file__).with_name("over-an-encoder.yaml")


class Learned(BaseModel):
    entries: dict[str, Params]  # changes to `default`, in the order in which they are tried


@cache
def learned(over_an_encoder: bool = False) -> Learned:
    if over_an_encoder:
        return Learned(entries=yaml.safe_load(OVER_AN_ENCODER.read_bytes()))
    return Learned.model_validate(yaml.safe_load(LEARNED.read_bytes()))


class Portfolio(Local):
    inherited = ("pretrained_use", "pretrained")  # the probes have compared the encoders

    def values(self, progress: Progress, rng: np.random.Generator, attempt: int) -> Params:
        entries = self._untried_entries(progress)
        return entries[attempt][1] if attempt < len(entries) else super().values(progress, rng, attempt)

    def way(self, progress: Progress, attempt: int) -> str:
        entries = self._untried_entries(progress)
        return entries[attempt][0] if attempt < min(len(entries), TRIES) else super().way(progress, attempt)

    def _untried_entries(self, progress: Progress) -> list[tuple[str, Params]]:
        """The probes come first. Each gives every parameter the value that is nearest to the entry's own."""
        parameters, base = self.space.parameters, Config.model_validate(progress.base)

        def trial_of(values: Params) -> Trial | None:
            params = self.space.searched_in(progress.base | values)
            return next((trial for trial in progress.known if trial.draw.params == params), None)

        probes = probes_of(self.space, base)
        leads = [(probe, trial.lead if (trial := trial_of(probe)) else None) for probe in probes]
        sources = partial(favoured, base, leads, progress.barred)
        default = load_config("default").model_dump(mode="json") | {"epochs": None}
        portfolio = learned(over_an_encoder=sources(0)["pretrained_use"] != "none")
        wanted = [
            ("probe", progress.base | probe)
            for probe in probes
            if probe.get("pretrained") not in progress.barred
        ]
        wanted += [
            ("portfolio", default | changes | sources(turn))
            for turn, changes in enumerate(portfolio.entries.values())
        ]
        entries = [
            (way, {key: own.nearest(values[key]) for key, own in parameters.items()})
            for way, values in wanted
        ]
        return [(way, values) for way, values in entries if not trial_of(values)]
