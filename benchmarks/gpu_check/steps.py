"""Running a step in a process of its own, so that neither a crash nor a hang stops the next."""

import multiprocessing
import os
import signal
import tempfile
import time
import traceback
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch

from benchmarks.gpu_check.bench import Bench

SECONDS = {"families": 200, "epoch": 110, "packing": 150, "encoders": 110}  # the most important is first


def run_step(step: str, treebank: str, pipe: Connection) -> None:
    os.setpgrp()  # so that its own processes end with it
    torch.set_num_threads(1)
    if torch.cuda.is_available():
        device: Any = nullcontext(torch.device("cuda"))
    else:
        device = import_module("benchmarks.imitation").imitation()
    with tempfile.TemporaryDirectory() as folder, device as chosen:
        os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
        import_module("huggingface_hub.constants")  # which settles where the hub's cache is
        checks = import_module(f"benchmarks.gpu_check.{step}").checks(Bench(chosen, treebank, Path(folder)))
        os.environ["XDG_CACHE_HOME"] = folder  # a frozen encoder's vectors are made anew, and not kept
        for name, check in checks.items():
            try:
                pipe.send((name, check()))
            except Exception:
                pipe.send((name, {"failure": traceback.format_exc()}))


def findings(step: str, treebank: str) -> Iterator[tuple[str, dict[str, Any]]]:
    context = multiprocessing.get_context("forkserver")  # which imports these once, and never starts CUDA
    context.set_forkserver_preload([__name__, "benchmarks.workloads", "torch._dynamo"])
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=run_step, args=(step, treebank, theirs))
    process.start()
    theirs.close()
    deadline = time.monotonic() + SECONDS[step]
    try:
        while ours.poll(max(0, deadline - time.monotonic())):
            yield ours.recv()
        yield "the rest", {"failure": f"The step's {SECONDS[step]} seconds are over."}
    except EOFError:
        process.join(10)
        if process.exitcode:
            yield "the rest", {"failure": f"The step's process ended with code {process.exitcode}."}
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid or 0, signal.SIGKILL)
