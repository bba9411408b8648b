"""Throughput of several processes that train at once, on their own cores or on one card."""

import multiprocessing
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from benchmarks.workloads import CPU, LARGE, BareBiLSTM, epoch_of, summary, train_on, trainer_of
from parser.data.corpus import Corpus

ROUNDS, BATCHES = 7, 40
ON_CORES, ON_A_CARD = ("window", "BiLSTM"), ("default", "default on cores")


def measure(corpus: Corpus, counts: list[int], device: str = "cpu", rounds: int = ROUNDS) -> dict[str, Any]:
    """For each count after the first: the throughput over the first count's. A card's also over cores."""
    kinds = ON_CORES if device == "cpu" else ON_A_CARD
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

    found = np.array([[[throughput(kind, n) for n in counts] for kind in kinds] for _ in range(1 + rounds)])
    for worker in workers:
        worker.terminate()
    ratios = {
        f"{kind}, {count} over {counts[0]}": summary(found[1:, k, n] / found[1:, k, 0])
        for k, kind in enumerate(kinds)
        for n, count in enumerate(counts[1:], 1)
    }
    for n, count in enumerate(counts if kinds == ON_A_CARD else []):
        ratios[f"the card over cores, with {count}"] = summary(found[1:, 0, n] / found[1:, 1, n])
    return ratios


def _serve(pipe: Any, corpus: Corpus, device: str) -> None:
    torch.set_num_threads(1)
    if device != "imitation":
        return _answer(pipe, corpus, torch.device(device))
    from benchmarks.imitation import imitation

    with imitation() as imitated:
        _answer(pipe, corpus, imitated)


def _answer(pipe: Any, corpus: Corpus, device: torch.device) -> None:
    jobs = _jobs(corpus, device)
    while kind := pipe.recv():
        started = time.perf_counter()
        jobs[kind]()
        torch.zeros(1, device=device).item()
        pipe.send(time.perf_counter() - started)


def _jobs(corpus: Corpus, device: torch.device) -> dict[str, Callable[[], None]]:
    if device != CPU:
        trainers = [trainer_of("default", corpus, own) for own in (device, CPU)]
        return {
            kind: partial(train_on, trainer, epoch_of(trainer)[:BATCHES])
            for kind, trainer in zip(ON_A_CARD, trainers, strict=True)
        }
    trainer = trainer_of("bist", corpus, device, **LARGE)
    batches, bare = epoch_of(trainer)[:BATCHES], BareBiLSTM(trainer)
    inputs = bare.inputs([corpus.train.lengths[batch] for batch in batches], train=True)
    return {"window": partial(train_on, trainer, batches), "BiLSTM": partial(bare.run, inputs, packed=False)}
