"""The throughput of trials that share a card, over that of one, and over that of as many cores."""

from benchmarks import sharing
from benchmarks.gpu_check.bench import Bench, Checks

TRIALS, ROUNDS = [1, 4, 8, 16], 2


def checks(bench: Bench) -> Checks:
    counts, rounds = (TRIALS, ROUNDS) if bench.is_card else ([1, 2], 1)
    return {"trials": lambda: sharing.measure(bench.corpus, counts, bench.device.type, rounds)}
