"""The folder of an ensemble that `train` makes. Each member's record is in its own model folder."""

from pathlib import Path

from pydantic import BaseModel

from orchestration.store.ledger import Ledger
from orchestration.store.records import Run, member_runs, read_record, write_record
from parser.config.schema import Config
from parser.data.preparation import Preparation
from parser.model.description import member_folder

FORMAT = 1
TRAINING = "training.json"


class TrainingRecord(BaseModel):
    members: list[Config]
    seed: int
    checksums: dict[str, str]
    preparation: Preparation


def begun_training(folder: Path) -> TrainingRecord | None:
    return read_record(TrainingRecord, folder / TRAINING, FORMAT) if (folder / TRAINING).exists() else None


class MembersLedger(Ledger):
    def __init__(self, folder: Path, members: list[Config], seed: int) -> None:
        super().__init__(folder)
        self.members, self.seed = members, seed

    def begin(self, record: TrainingRecord) -> None:
        write_record(self.folder / TRAINING, record, FORMAT)

    def read_all(self) -> list[Run]:
        return [self.stored_or(run) for run in member_runs(self.members, self.seed)]

    def folder_of(self, run: Run) -> Path:
        assert run.member is not None
        return member_folder(self.folder, run.member)
