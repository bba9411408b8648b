"""Having a teacher label plain text, on every worker. Each chunk is stored as it comes."""

import hashlib
import logging
import math
from collections import Counter
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import torch

from orchestration.drivers.driver import MAX_LOST_WORKERS, OnChange
from orchestration.drivers.members import train_members
from orchestration.drivers.single import train_single
from orchestration.execution.choice import executor_for, sized_for
from orchestration.execution.executor import Executor
from orchestration.execution.resources import Resources
from orchestration.execution.worker import EpochResult, Job, Resumption
from orchestration.store.members_ledger import TEACHING
from parser.clock import clock
from parser.data.conllu.reading import read_trees
from parser.data.conllu.sentences import Sentence
from parser.data.dataset import Dataset
from parser.data.description import data_id
from parser.data.plain_text import PlainText
from parser.devices import cpu_threads
from parser.errors import InputError, RunError
from parser.model.credits import credits_of
from parser.model.description import ModelFolder
from parser.model.size import parsing_bytes
from parser.storage import locked, remove, write_atomically
from parser.training.into_folder import Watcher
from parser.training.labelling import CHUNK_SENTENCES, Labelling, Lesson
from parser.training.recipe import Recipe, Teacher

QUIET_SECONDS = 30  # between lines of progress
SECONDS_A_CHUNK = 5  # about, which tells whether starting Ray will pay

log = logging.getLogger("arcsweep")


class Teaching:
    """To an executor, a `RunSource`."""

    def __init__(self, folder: Path, lesson: Lesson) -> None:
        self.folder, self.lesson, self.log_file = folder, lesson, folder / "tune.log"
        self.waiting = [chunk for chunk in range(lesson.chunks) if not self._is_stored(chunk)]
        self.done, self.lost_workers, self.spoke_at = (
            lesson.chunks - len(self.waiting),
            Counter[int](),
            -math.inf,
        )

    def trees(self, executor: Executor, deadline: float = math.inf) -> list[Sentence]:
        """For the text's first sentences, as far as the time allows."""
        if self.has_work and clock.now() < deadline:
            with executor.session():
                executor.train(self, [self.lesson], deadline)
        files = takewhile(Path.exists, map(self._file, range(self.lesson.chunks)))
        return [tree for file in files for tree in read_trees(file, stored=True)][: len(self.lesson.text)]

    @property
    def has_work(self) -> bool:
        return bool(self.waiting)

    def next_job(self) -> Job | None:
        chunk = self.waiting.pop(0)
        return Job(chunk, f"chunk {chunk} of the text", Labelling(self.lesson.id, chunk))

    def stored_for(self, job: Job) -> Resumption:
        return Resumption(None, None, 0)

    def receive(self, job: Job, result: EpochResult) -> bool:
        if result.predictions is None:
            raise RunError(f"The teacher could not label {job.name}, on {result.host}. {result.failure}")
        write_atomically(self._file(job.trial), result.predictions)
        self.done += 1
        if clock.now() > self.spoke_at + QUIET_SECONDS:
            sentences, self.spoke_at = len(self.lesson.text), clock.now()
            said = "The teacher has labelled %s of %s sentences."
            log.info(said, f"{min(sentences, self.done * CHUNK_SENTENCES):,}", f"{sentences:,}")
        return False

    def pause(self, job: Job) -> None:
        self.waiting = sorted([*self.waiting, job.trial])

    def lose_worker(self, job: Job, reason: str) -> None:
        self.lost_workers[job.trial] += 1
        if self.lost_workers[job.trial] == MAX_LOST_WORKERS:
            raise RunError(f"The worker died {MAX_LOST_WORKERS} times on {job.name}. {reason}")
        self.pause(job)

    def has_ended(self, job: Job) -> bool:
        return self._file(job.trial).exists()

    def _is_stored(self, chunk: int) -> bool:
        """One that is damaged, or that was a shorter text's last, is removed."""
        wanted = list(PlainText(self.lesson.text.lines[chunk * CHUNK_SENTENCES :][:CHUNK_SENTENCES]))
        with suppress(FileNotFoundError, InputError):
            if [tree.forms for tree in read_trees(self._file(chunk), stored=True)][: len(wanted)] == wanted:
                return True
        remove(self._file(chunk))
        return False

    def _file(self, chunk: int) -> Path:
        return self.folder / f"{chunk}.conllu"


def labelled(
    folder: Path, teacher: ModelFolder, text: PlainText, resources: Resources, deadline: float = math.inf
) -> list[Sentence]:
    """`folder` keeps the chunks, and must be for this teacher alone."""
    with locked(folder):
        teaching = Teaching(folder, Lesson(folder.name, Lesson.files_of(teacher), text))
        seconds = min(deadline - clock.now(), SECONDS_A_CHUNK * len(teaching.waiting))
        sized = sized_for(resources, teacher.configs, parsing_bytes(teacher.configs))
        return teaching.trees(executor_for(sized, seconds=seconds), deadline)


def taught(
    teacher: Teacher,
    recipe: Recipe,
    dataset: Dataset,
    out: Path,
    device: torch.device,
    resources: Resources,
    on_change: OnChange,
) -> Dataset:
    """For `train` and `final`: the teacher's `recipe` is trained inside `out`, and labels the text."""
    if not dataset.text:
        raise InputError("This config learns from a teacher, which needs the --text that it is to label.")
    key = hashlib.sha256((recipe.model_dump_json() + data_id(dataset.record.checksums)).encode()).hexdigest()
    model, recipe = out / TEACHING / key[:16] / "model", recipe.model_copy(update={"data": dataset.record})
    for config in recipe.configs:
        dataset.require_usable(config)
    log.info("Training the teacher.")
    with cpu_threads(resources.threads_per_trial):
        if recipe.members[1:]:
            train_members(model, recipe, dataset, device, resources.threads_per_trial, True, on_change)
        else:
            train_single(model, recipe, dataset, None, device, True, Watcher())
    stored, text = ModelFolder.read(model), PlainText(dataset.text.lines[: teacher.sentences])
    trees = labelled(model.with_name("labels"), stored, text, resources)
    return dataset.with_labelled(trees, teacher.name, credits_of([own.description for own in stored.members]))
