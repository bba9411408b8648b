"""The folder of an ensemble that `train` makes. Each member's record is in its own model folder."""

from pathlib import Path

from orchestration.store.ledger import Ledger
from orchestration.store.records import Trial
from parser.model.description import member_folder
from parser.training.recipe import Recipe

TRAINING = "training.json"  # its recipe
TEACHING = ".teacher.partial"  # where a recipe's teacher is trained, and labels the text


class MembersLedger(Ledger):
    def __init__(self, folder: Path, recipe: Recipe) -> None:
        super().__init__(folder)
        self.recipe = recipe

    def read_all(self) -> list[Trial]:
        return [self.stored_or(trial) for trial in member_trials(self.recipe)]

    def folder_of(self, trial: Trial) -> Path:
        assert trial.member is not None
        return member_folder(self.folder, trial.member)


def member_trials(recipe: Recipe, ensemble_seed: int | None = None) -> list[Trial]:
    """Under `final`, which has several ensembles, a member's number is its seed."""
    return [
        Trial(
            **dict(member),
            number=index if ensemble_seed is None else member.seed,
            role="final",
            member=index if recipe.members[1:] else None,
            ensemble_seed=ensemble_seed,
            objective=recipe.objective,
        )
        for index, member in enumerate(recipe.members)
    ]
