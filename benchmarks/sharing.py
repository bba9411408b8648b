"""Throughput of several processes that train at once, on their own cores or on one card."""

import multiprocessing
import time
from functools import partial
from typing import Any

import numpy as np
import torch

from benchmarks.workloads import LARGE, BareBiLSTM, epoch_of, summary, train_on, trainer_of
from parser.data.corpus import Corpus

ROUNDS, BATCHES = 7, 40
KINDS = "window", "BiLSTM"


def measure(corpus: Corpus, counts: list[int], device: str = "cpu", rounds: int = ROUNDS) -> dict[str, Any]:
    """For each count of processes after the first: their throughput over that of the first count."""
    context = multiprocessing.get_context("spawn")
    pipes = [context.Pipe() for _ in range(max(counts))]
    workers = [context.Process(target=_serve, args=(end, corpus, device), daemon=True) for _, end in pipes]
    for worker, (_, end) in zip(workers, pipes, strict=True):
        worker.start()
        end.close()

    def throughput(kind: str, count: int) -> float:
        for pipe, _ in pipes[:count]:
            pipe.send(kind)
        return count / max(pipe.recv() for pipe, _ in pipes[:count])

    found = np.array([[[throughput(kind, n) for n in counts] for kind in KINDS] for _ in range(1 + rounds)])
    for worker in workers:
        worker.terminate()
    return {
        f"{kind}, {count} over {counts[0]}": summary(found[1:, k, n] / found[1:, k, 0])
        for k, kind in enumerate(KINDS)
        for n, count in enumerate(counts[1:], 1)
    }


def _serve(pipe: Any, corpus: Corpus, device: str) -> None:
    torch.set_num_threads(1)
    if device != "imitation":
        return _answer(pipe, corpus, torch.device(device))
    from benchmarks.imitation import imitation

    with imitation() as imitated:
        _answer(pipe, corpus, imitated)


def _answer(pipe: Any, corpus: Corpus, device: torch.device) -> None:
    trainer = trainer_of("bist", corpus, device, **LARGE)
    batches, bare = epoch_of(trainer)[:BATCHES], BareBiLSTM(trainer)
    inputs = bare.inputs([corpus.train.lengths[batch] for batch in batches], train=True)
    jobs = {"window": partial(train_on, trainer, batches), "BiLSTM": partial(bare.run, inputs, packed=False)}
    while job := jobs[pipe.recv()]:
        started = time.perf_counter()
        job()
        torch.zeros(1, device=device).item()
        pipe.send(time.perf_counter() - started)
