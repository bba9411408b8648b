"""What a sweep would take on this machine, from a few seconds of training with its first configs."""

import math
from bisect import bisect_right
from contextlib import suppress
from statistics import fmean
from typing import Literal

from pydantic import BaseModel

from orchestration.drivers.curves import TrialScheduler
from orchestration.drivers.search import KEPT_CHECKPOINTS
from orchestration.execution.resources import Resources
from orchestration.store.creation import Draft
from orchestration.store.sweep_ledger import KEPT_WEIGHTS, Definition
from parser.clock import clock
from parser.config.files import changed
from parser.config.schema import Config
from parser.data.corpus import Corpus
from parser.devices import choose_device, cpu_threads
from parser.errors import InputError, RunError
from parser.machine import usable_cores, usable_memory
from parser.model.size import BYTES_STORED, trainable_parameters, training_bytes
from parser.training.trainer import Trainer
from search_spaces.balance import study_of
from search_spaces.scheduler import LEAST_LEADERS, RUNG_GROWTH

TIMED_CONFIGS, TIMED_SECONDS = 4, 1.5
START_SECONDS, STORING_SECONDS = 15, 0.15  # for Ray and MLflow, and for each epoch's files
DRIVER_BYTES = 2**30  # with Ray's own processes
CHECKPOINT_COPIES = 4  # of the weights
LEVEL_WORDS, LEVEL_EPOCHS = 2_000_000, (40, 150)  # about what a run trains on before it levels off
MOST_TRIALS = 100_000


class Forecast(BaseModel):
    kind: Literal["dry-run"] = "dry-run"
    trials: int
    parallel: int
    seconds: float
    epoch_seconds: float  # the mean of the configs that were timed, over all of a trial's datasets
    levels_off: bool
    memory_bytes: int
    disk_bytes: int


def forecast(draft: Draft, resources: Resources, budget: float) -> Forecast:
    definition = draft.definition
    corpora = [dataset.folds(definition.folds)[0].corpus for dataset in draft.datasets]
    study = study_of(definition.space, definition.base, definition.seed)
    draws = filter(None, (study.draw() for _ in range(TIMED_CONFIGS)))
    configs = [changed(definition.base, draw.params) for draw in draws]
    with cpu_threads(resources.threads_per_trial):
        timed = [found for config in configs if (found := _timed(config, corpora, resources))]
    if not timed:
        raise RunError("None of the first configs could be trained.")
    epoch_seconds, weights = definition.folds * fmean(own[0] for own in timed), max(own[1] for own in timed)
    trial_bytes = max(
        definition.trial_bytes, *(training_bytes(c, own.lexicon) for c in configs for own in corpora)
    )
    fit = min(usable_cores() // resources.threads_per_trial, usable_memory() // trial_bytes)
    parallel = max(1, min(fit, resources.parallel or fit))
    least, most = LEVEL_EPOCHS
    level = min(most, max(least, LEVEL_WORDS / corpora[0].epoch_lengths(definition.base).sum()))
    length, rung = (
        fmean(c.epochs or level for c in configs),
        TrialScheduler(definition, corpora[:1], False).first_rung,
    )

    def seconds(trials: int) -> float:
        epochs = _epochs(definition, trials, length, rung)
        return START_SECONDS + epoch_seconds * max(length, epochs / min(parallel, trials))

    in_time = (
        bisect_right(range(1, MOST_TRIALS), budget, key=seconds) if math.isfinite(budget) else MOST_TRIALS
    )
    trials = (
        max(parallel, in_time) if definition.fills_time else min(definition.trials, max(parallel, in_time))
    )
    pauses = definition.is_open_ended(definition.base)
    checkpoints = min(trials, 2 * parallel + KEPT_CHECKPOINTS * pauses)
    kept = trials if definition.space.keep_weights == "all" else min(trials, checkpoints + KEPT_WEIGHTS + 1)
    trees = [tree for dataset in draft.datasets for split in dataset.splits.values() for tree in split]
    data, dev = (
        sum(len(line) for tree in own for line in tree.lines) for own in (trees, draft.datasets[0].dev)
    )
    return Forecast(
        trials=trials,
        parallel=min(parallel, trials),
        seconds=min(budget, seconds(trials)),
        epoch_seconds=epoch_seconds,
        levels_off=definition.base.epochs is None,
        memory_bytes=DRIVER_BYTES + min(parallel, trials) * trial_bytes,
        disk_bytes=data
        + trials * definition.datasets * dev
        + weights * (kept + CHECKPOINT_COPIES * checkpoints),
    )


def _timed(config: Config, corpora: list[Corpus], resources: Resources) -> tuple[float, int] | None:
    """The seconds of an epoch on all treebanks, and the bytes of its weights."""
    device, corpus = choose_device("cpu" if resources.gpus_per_trial == 0 else "auto"), corpora[0]
    with suppress(InputError, RunError):
        trainer = Trainer(config, corpus, 0, device)
        trainer.run_epoch(deadline=-math.inf)  # one batch, which loads the kernels
        trainer.run_epoch(deadline=clock.now() + TIMED_SECONDS)
        epoch = trainer.history[-1]
        words = sum(int(own.epoch_lengths(config).sum()) for own in corpora)
        dev = epoch.dev_seconds * sum(len(tree) for own in corpora for tree in own.dev) / epoch.dev_words
        seconds = epoch.train_seconds * words / epoch.train_words + dev + STORING_SECONDS
        return seconds, BYTES_STORED * trainable_parameters(trainer.network)
    return None


def _epochs(definition: Definition, trials: int, length: float, rung: float) -> float:
    """Of all trials together, under successive halving where it applies."""
    if not definition.is_open_ended(definition.base):
        return trials * length
    total = done = 0.0
    while done < length:
        total += trials * (min(rung, length) - done)
        done, rung, trials = rung, rung * RUNG_GROWTH, min(trials, max(LEAST_LEADERS + 1, trials // 2))
    return total
