"""Distillation: a teacher labels plain text, and a small student learns from that and from the treebank.

The student is the one trial of a sweep of its own, which gives it resumption, a deadline and MLflow.
"""

import hashlib
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate, takewhile
from pathlib import Path
from typing import Any

import torch

from orchestration.drivers.driver import OnChange
from orchestration.drivers.launch import launch
from orchestration.drivers.students import STUDENT, Limits, student_for
from orchestration.drivers.teaching import labelled
from orchestration.execution.choice import executor_for
from orchestration.execution.executor import Executor
from orchestration.execution.in_process import InProcess
from orchestration.execution.resources import Resources
from orchestration.results.trial_ensemble import TrialEnsemble
from orchestration.store.creation import draft_sweep
from orchestration.store.sweep_ledger import DEFINITION, TEACHERS_SENTENCES, SweepLedger
from parser.clock import clock
from parser.config.origin import origin_of
from parser.config.schema import Config, tags_read_by
from parser.data.conllu.sentences import Sentence
from parser.data.dataset import Dataset
from parser.data.description import data_id
from parser.data.overlap import Seen
from parser.data.plain_text import PlainText
from parser.decoding.dev import DevVotes, attachment_score
from parser.devices import MOST_KERNEL_THREADS, choose_device, cpu_threads
from parser.errors import InputError
from parser.evaluation.objective import LAS, Objective
from parser.machine import usable_cores
from parser.model.credits import credits_of
from parser.model.description import ModelFolder, tokenizer_in
from parser.model.dev_votes import load_dev_votes, votes_on
from parser.model.folder import predictor_of
from parser.records import write_record
from parser.storage import write_atomically
from parser.text.training import TOKENIZER
from parser.training.labelling import Lesson
from parser.training.recipe import Member, Teacher
from parser.training.timing import speed_on
from reports.text import counted, listed
from search_spaces.files import Plan
from search_spaces.space import Parameter, Space

LABELLING_SHARE, WRITING_SHARE = 0.5, 0.05  # of the time, at most. More text gains more than more epochs
WORDS_A_SECOND, MOST_WORDS = 800, 1_000_000  # that are labelled. A student then sees each a few times
LEAST_WORDS = 20_000


class OutOfTimeError(InputError):
    pass


@dataclass(frozen=True)
class Distillation:
    teacher: ModelFolder
    dataset: Dataset  # with its text
    workspace: Path
    name: str  # which the student's sweep begins with
    resources: Resources
    limits: Limits = field(default_factory=Limits)
    changes: Mapping[str, Any] = field(default_factory=dict)  # to the student's config
    objective: Objective = LAS
    seed: int = 0

    def run(self, deadline: float, on_change: OnChange) -> TrialEnsemble:
        """The same teacher, data and student go on from where they stopped."""
        seconds, lesson = deadline - clock.now(), self._lesson_id()
        own = hashlib.sha256(
            ascii([lesson, self.limits, dict(self.changes), self.objective, self.seed]).encode()
        )
        stem = re.sub(r"\W+", "_", self.name)[:70]
        folder = self.workspace / f"{stem}-student-{own.hexdigest()[:6]}"
        labels = self.workspace / f".labels-{lesson}"
        if not (folder / DEFINITION).exists():
            self._begin(folder, labels, seconds)
        shutil.rmtree(labels, ignore_errors=True)  # the sweep has its own copy
        ledger = SweepLedger(folder)
        write_record(
            folder / TEACHERS_SENTENCES, Seen.joined([m.description.seen for m in self.teacher.members])
        )
        if tokenizer := tokenizer_in(self.teacher.path):
            write_atomically(folder / TOKENIZER, tokenizer)
        launch(ledger, self._executor(), on_change, None, deadline - WRITING_SHARE * seconds)
        if all(trial.score is None for trial in ledger.read_trials()):
            raise OutOfTimeError(
                "--time-budget ended before the student's training. Repeat the command to go on."
            )
        return TrialEnsemble.choose(ledger, with_unfinished=True)

    def _lesson_id(self) -> str:
        digest = hashlib.sha256(data_id(self.dataset.record.checksums).encode())
        for content in Lesson.files_of(self.teacher).values():
            digest.update(content)
        return digest.hexdigest()[:16]

    def _begin(self, folder: Path, labels: Path, seconds: float) -> None:
        if not (text := self.dataset.text):
            raise InputError(
                "The text has too few sentences in the treebank's language for a teacher to label."
            )
        until = clock.now() + LABELLING_SHARE * seconds
        self._student(self.dataset)  # so that a limit which none meets is told now
        most = min(MOST_WORDS, max(LEAST_WORDS, WORDS_A_SECOND * seconds))
        count = sum(1 for _ in takewhile(lambda words: words <= most, accumulate(map(len, text))))
        if not (
            trees := labelled(labels, self.teacher, PlainText(text.lines[:count]), self.resources, until)
        ):
            raise OutOfTimeError(
                "--time-budget ended before the teacher had labelled any text. Give more time."
            )
        teacher = self._teacher(len(trees))
        credits = credits_of([member.description for member in self.teacher.members])
        dataset = replace(self.dataset.with_labelled(trees, teacher.name, credits), text=None)
        config = self._student(dataset)
        space = Space(parameters={"lr": Parameter(choices=[config.lr])}, strategy="local")
        draft = draft_sweep(
            Plan(space, config, 1, origin_of(config, STUDENT), []),
            [],
            datasets=[dataset],
            command="distill",
            workspace=folder.parent,
            name=folder.name,
            seed=self.seed,
            objective=self.objective,
            trains_here=self.resources.is_local,
        )
        replace(draft, definition=draft.definition.model_copy(update={"teacher": teacher})).create()

    def _student(self, dataset: Dataset) -> Config:
        """It does without a further treebank that the teacher had and did not read."""
        unread = set(dataset.extra)
        for own in (member.description for member in self.teacher.members):
            names = own.training.data.extra_names
            unread &= {
                name
                for name, share in zip(names, own.config.extra_shares(len(names)), strict=False)
                if not share
            }
        return student_for(
            dataset, self.changes, self.limits, [float(name not in unread) for name in dataset.extra]
        )

    def _teacher(self, sentences: int) -> Teacher:
        described, ours = [member.description for member in self.teacher.members], self.dataset.record
        encoders = dict.fromkeys(
            c.name for c in credits_of(described) if c.kind == "encoder" and not c.through
        )
        treebanks = dict.fromkeys(own.training.data.name for own in described if own.training.data.name)
        name = f"an ensemble of {counted(len(described), 'parser')}" if described[1:] else "a parser"
        name += (f" for {listed(treebanks)}" if treebanks else "") + (
            f" over {listed(encoders)}" if encoders else ""
        )
        is_repeatable = all(
            not own.training.data.teacher
            and set(own.training.data.differences(ours))
            <= ({"text", "vectors"} if own.config.vectors == "none" else set())
            for own in described
        )
        members = [
            Member(config=d.config, seed=d.training.seed, last_epoch=d.training.last_epoch) for d in described
        ]
        return Teacher(
            name=name,
            sentences=sentences,
            members=members * is_repeatable,
            weights=self.teacher.weights if is_repeatable else None,
        )

    def _executor(self) -> Executor:
        """One run cannot use several workers, but it can use a few threads."""
        if not self.resources.is_local:
            return executor_for(self.resources)
        threads = max(
            self.resources.threads_per_trial,
            min(self.resources.parallel or usable_cores(), usable_cores(), MOST_KERNEL_THREADS),
        )
        return InProcess(choose_device("cpu" if self.resources.gpus_per_trial == 0 else "auto"), threads)


def require_teacher(model: Path) -> ModelFolder:
    teacher = ModelFolder.read(model).to_copy_from()
    if tags_read_by(teacher.configs) == "gold":
        raise InputError(f"{model} has `tags: gold`, and so cannot label plain text.")
    return teacher


def teacher_on_dev(teacher: ModelFolder, dataset: Dataset) -> tuple[dict[str, float], float]:
    """Its scores, and its words a second. It parses dev only if it has kept no votes on it."""
    model, votes = predictor_of(teacher, torch.device("cpu")), load_dev_votes(teacher.path)
    trained_with = {member.description.training.data.checksums.get("dev") for member in teacher.members}
    if not votes or trained_with != {dataset.record.checksums["dev"]} or not _is_of(votes, dataset.dev):
        with cpu_threads(min(usable_cores(), MOST_KERNEL_THREADS)):
            votes = votes_on(model, dataset.dev)
    scores = {"uas": attachment_score(votes, labelled=False), "las": attachment_score(votes)}
    return scores, speed_on(model, dataset.dev, rounds=1)


def _is_of(votes: DevVotes, dev: list[Sentence]) -> bool:
    """`ensemble --dev` may have replaced them."""
    return sorted(n for batch in votes for n in batch.votes.lengths.tolist()) == sorted(map(len, dev))
