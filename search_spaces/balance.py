"""A fair comparison of one option's values: each gets a search of its own, and as many trials.

In one search, the sampler would spend its trials on the value that starts best, and the scheduler would pause
the trials of the value that learns more slowly.
"""

from parser.config.files import changed
from parser.config.schema import Config
from search_spaces.space import Parameter, Space
from search_spaces.study import IsAllowed, Study
from search_spaces.trials import Draw


class BalancedStudy:
    """It is used as a `Study` is. Each value's first trial is the base config with that value."""

    def __init__(
        self, space: Space, base: Config, seed: int, is_allowed: IsAllowed = lambda config: True
    ) -> None:
        assert space.balance
        self.key, self.seed = space.balance, seed
        first = base.model_dump(mode="json")[self.key]
        self.values = sorted(space.parameters[self.key].values(), key=lambda value: value != first)
        self.studies = [
            Study(
                space.model_copy(
                    update={"parameters": space.parameters | {self.key: Parameter(choices=[value])}}
                ),
                changed(base, {self.key: value}),
                seed,
                is_allowed,
            )
            for value in self.values
        ]
        self.trials: list[tuple[Study, int]] = []  # each one's study, and its number there

    def draw(self) -> Draw | None:
        if draw := self.propose():
            self.adopt(draw)
        return draw

    def propose(self) -> Draw | None:
        """From the value that has had the fewest trials, unless it has no config left."""
        order = sorted(self.studies, key=lambda study: len(study.trials))
        return next(filter(None, (study.propose() for study in order)), None)

    def adopt(self, draw: Draw) -> None:
        self.trials.append((study := self._study(draw), len(study.trials)))
        study.adopt(draw)

    def report(self, number: int, score: float | None) -> None:
        study, own = self.trials[number]
        study.report(own, score)

    def _study(self, draw: Draw) -> Study:
        """A config that the user added may have none of the values. It goes with the base's."""
        value = draw.params.get(self.key)
        return self.studies[self.values.index(value) if value in self.values else 0]


def study_of(
    space: Space, base: Config, seed: int, is_allowed: IsAllowed = lambda config: True
) -> Study | BalancedStudy:
    return (BalancedStudy if space.balance else Study)(space, base, seed, is_allowed)
