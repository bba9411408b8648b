"""The one thread that parses. In each round every request gets a share, and their sentences share batches.

So many short requests are parsed nearly as fast as one long file, and a long one does not hold up the others.
"""

import queue
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from arcsweep._parsing import Parser
from parser.data.conllu.sentences import Sentence
from parser.devices import cpu_threads
from parser.model.predictor import Request

ROUND_SECONDS, FIRST_ROUND_WORDS, MOST_ROUND_WORDS = 0.3, 100, 10_000


@dataclass
class Job:
    parser: Parser
    request: Request | None  # None to read the sentences, and no more
    sentences: Iterator[Sentence]  # which are read, and tokenised, only as they are needed
    parsed: list[Sentence] = field(default_factory=list)
    is_read: bool = False
    result: Future[list[Sentence]] = field(default_factory=Future)

    def take(self, words: float) -> list[Sentence]:
        taken = []
        try:
            while words > 0:
                taken.append(next(self.sentences))
                words -= max(1, len(taken[-1]))
        except StopIteration:
            self.is_read = True
        except Exception as error:
            self.end(error)
            return []
        return taken

    def end(self, error: Exception | None = None) -> None:
        with suppress(InvalidStateError):  # its client has gone
            self.result.set_exception(error) if error else self.result.set_result(self.parsed)


class Engine:
    def __init__(self) -> None:
        self.arrivals = queue.SimpleQueue[Job | None]()
        self.round_words: dict[Parser, float] = {}
        self.thread = threading.Thread(target=self._work, name="arcsweep-parsing", daemon=True)

    def submit(self, job: Job) -> Future[list[Sentence]]:
        self.arrivals.put(job)
        return job.result

    def stop(self) -> None:
        self.arrivals.put(None)
        self.thread.join()

    def _work(self) -> None:
        jobs: list[Job] = []
        while True:
            while not jobs or not self.arrivals.empty():
                if (job := self.arrivals.get()) is None:
                    return
                jobs.append(job)
            groups: dict[tuple[int, int], list[Job]] = {}
            for job in jobs:
                groups.setdefault((id(job.parser), id(job.request)), []).append(job)
            for group in groups.values():
                self._round(group)
            jobs = [job for job in jobs if not job.result.done()]

    def _round(self, jobs: list[Job]) -> None:
        """These have one model and one request."""
        parser, request, started = jobs[0].parser, jobs[0].request, time.monotonic()
        most = self.round_words.get(parser, FIRST_ROUND_WORDS)
        shares = [job.take(most / len(jobs)) for job in jobs]
        sentences = [sentence for share in shares for sentence in share]
        try:
            with cpu_threads(parser._threads):
                parsed = iter(list(parser._model.parse(sentences, request)) if request else sentences)
        except Exception as error:
            for job in jobs:
                job.end(error)
            return
        for job, share in zip(jobs, shares, strict=True):
            job.parsed += islice(parsed, len(share))
            if job.is_read:
                job.end()
        if request and (words := sum(map(len, sentences))) >= most / 2:
            in_time = words * ROUND_SECONDS / max(time.monotonic() - started, 1e-6)
            self.round_words[parser] = max(1, min(MOST_ROUND_WORDS, 2 * most, max(most / 2, in_time)))
