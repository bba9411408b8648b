"""An epoch of `default`, beside one core and beside its BiLSTM alone, which on a card is cuDNN's."""

from functools import partial
from typing import Any

import numpy as np

from benchmarks.gpu_check.bench import Bench, Checks
from benchmarks.workloads import CPU, BareBiLSTM, epoch_of, seconds, summary, train_on, trainer_of
from parser.evaluation.scores import evaluate

ROUNDS, WARMING_BATCHES = 2, 20
CHANGES: dict[str, dict[str, Any]] = {"default": {}, "2,000 words a batch": {"batch_words": 2000}}


def checks(bench: Bench) -> Checks:
    return {name: partial(_timed, bench, changes) for name, changes in CHANGES.items()}


def _timed(bench: Bench, changes: dict[str, Any]) -> dict[str, Any]:
    corpus = bench.corpus
    trainer = trainer_of("default", corpus, bench.device, **changes)
    batches, bare = epoch_of(trainer), BareBiLSTM(trainer)
    lengths = [corpus.train.lengths[batch] for batch in batches]
    train_on(trainer, batches[:WARMING_BATCHES])
    ours = np.array([seconds(partial(train_on, trainer, batches), bench.device) for _ in range(ROUNDS)])
    limit = bare.seconds(lengths, train=True)
    on_core = trainer_of("default", corpus, CPU, **changes)
    train_on(on_core, batches[:2])
    sample = batches[: 1 + len(batches) // 8]
    core, card = (seconds(partial(train_on, own, sample), own.device) for own in (on_core, trainer))
    there = list(trainer.model.parse(corpus.dev))
    trainer.network.to(CPU)
    return {
        "epoch_seconds": summary(ours),
        "speed_over_bilstm": summary(limit / ours),
        "speed_over_one_core": core / card,
        "dev_las": evaluate(corpus.dev, there).las,
        "agreement_with_cpu": evaluate(there, list(trainer.model.parse(corpus.dev))).las,
    }
