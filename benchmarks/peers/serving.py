"""A peer answers each line of JSON with one. The data is in the file that its command line names."""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

DATA = Path(sys.argv[1])
ANSWERS = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)  # whatever a peer prints is no answer


def serve(train: Callable[..., Callable[[], Any]], parse: Callable[[], Callable[[], Any]]) -> None:
    """Both read the data and return the work, so that only the work is timed."""
    print("{}", file=ANSWERS, flush=True)
    for request in map(json.loads, sys.stdin):
        work = train(request["batch_words"]) if request["do"] == "train" else parse()
        started = time.process_time()
        trees = work()
        answer = {"seconds": time.process_time() - started, "trees": list(trees or [])}
        print(json.dumps(answer), file=ANSWERS, flush=True)
