"""Training over an encoder of XLM-R's shape, frozen and tuned. Its weights are random unless it is cached."""

import time
from functools import cache, partial
from typing import Any

import torch

from benchmarks.gpu_check.bench import SMALL_ENCODER, Bench, Checks
from benchmarks.workloads import trainer_of
from parser.data.corpus import Corpus
from parser.data.treebank import Treebank
from parser.encoder.pretrained.hub import WEIGHTS, cached_snapshot

XLM_R, XLM_R_PIECES = "FacebookAI/xlm-roberta-base", 250_002  # its other sizes are BERT's
SENTENCES = 1000


def checks(bench: Bench) -> Checks:
    corpus = bench.corpus
    if bench.is_card:
        corpus = Corpus.build(Treebank(bench.treebank).read("train")[:SENTENCES], corpus.dev[:200])

    @cache
    def encoder() -> str:
        cached = cached_snapshot(XLM_R, None) if bench.is_card else None
        if cached and any((cached / name).exists() for name in WEIGHTS):
            return XLM_R
        words = sorted({form.lower() for sentence in corpus.sentences() for form in sentence})
        sizes = {"vocab_size": XLM_R_PIECES} if bench.is_card else SMALL_ENCODER
        return bench.random_encoder("random", words, **sizes)

    def trained(use: str, precision: str) -> dict[str, Any]:
        changes: dict[str, Any] = {"pretrained": encoder(), "pretrained_use": use, "precision": precision}
        started = time.perf_counter()
        trainer = trainer_of("pretrained", corpus, bench.device, **changes)
        found = {"weights": XLM_R if encoder() == XLM_R else "random", "start": time.perf_counter() - started}
        for _ in range(2):
            trainer.run_epoch()
        last = trainer.history[-1]
        found |= {"words_per_second": last.train_words / last.train_seconds, "dev_las": last.las}
        return found | ({"peak_bytes": torch.cuda.max_memory_allocated()} if bench.is_card else {})

    kinds = [("frozen", "float32"), ("tuned", "bfloat16"), ("tuned", "float32")]
    return {", ".join(kind): partial(trained, *kind) for kind in kinds}
