"""`serve` under 16 clients, and `parse` of 200 small files, each against `parse` of one file.

python -m benchmarks.serving MODEL TREEBANK [--seconds 60]

The model needs a tokeniser. Each request and each file has five sentences of train's raw text.
"""

import http.client
import io
import json
import signal
import subprocess
import sys
import tempfile
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path
from statistics import median

import psutil
import typer

import arcsweep
from parser.data.conllu.tokens import raw_text
from parser.data.treebank import Treebank

CLIENTS, TEXTS, SENTENCES = 16, 200, 5
PROGRAM = [sys.executable, "-m", "arcsweep"]


def words_in(conllu: str) -> int:
    return sum(line.partition("\t")[0].isdigit() for line in conllu.splitlines())


def served(model: Path, texts: list[str], seconds: float) -> dict[str, float]:
    parser = arcsweep.load(model, device="cpu")
    expected = {text: parser._parsed_text(text, "text", parser._request()) for text in texts}
    started, whole = time.monotonic(), io.BytesIO()
    parser._stream(io.BytesIO("\n\n".join(texts * 3).encode()), "", whole, "text", parser._request())
    alone = words_in(whole.getvalue().decode()) / (time.monotonic() - started)
    words = {text: words_in(reply) for text, reply in expected.items()}

    def client(first: int) -> list[tuple[int, bool]]:
        connection, replies = http.client.HTTPConnection(address), []
        for text in cycle(texts[first::CLIENTS]):
            if time.monotonic() > started + seconds:
                break
            body = urllib.parse.urlencode({"data": text, "tokenizer": "", "tagger": "", "parser": ""})
            connection.request("POST", "/process", body)
            replies.append((words[text], json.load(connection.getresponse())["result"] == expected[text]))
        return replies

    with subprocess.Popen(
        [*PROGRAM, "serve", model, "--port=0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            assert server.stdout
            address = server.stdout.readline().strip().removeprefix("http://")
            started, memory = time.monotonic(), []
            with ThreadPoolExecutor(CLIENTS) as pool:
                clients = [pool.submit(client, first) for first in range(CLIENTS)]
                for _ in range(4):
                    time.sleep(seconds / 4)
                    memory.append(psutil.Process(server.pid).memory_info().rss / 1e6)
                replies = [reply for own in clients for reply in own.result()]
            speed = sum(count for count, _ in replies) / (time.monotonic() - started)
        finally:
            server.send_signal(signal.SIGINT)
    found = {"replies": len(replies), "wrong": sum(not right for _, right in replies), "ratio": speed / alone}
    return found | {"words_per_second": speed, "first_mb": memory[0], "last_mb": memory[-1]}


def many_files(model: Path, texts: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "texts")).mkdir()
        for number, text in enumerate(texts):
            (folder / f"{number}.txt").write_text(text, encoding="utf-8")
        (one := Path(scratch, "all.txt")).write_text("\n\n".join(texts), encoding="utf-8")

        def seconds(source: Path, out: str) -> float:
            started = time.monotonic()
            subprocess.check_call(
                [*PROGRAM, "parse", model, source, "--input=text", f"--out={scratch}/{out}"]
            )
            return time.monotonic() - started

        ratio = median(seconds(folder, f"many-{n}") / seconds(one, f"one-{n}") for n in range(3))
        joined = b"".join(file.read_bytes() for file in sorted(Path(scratch, "many-0").glob("*.conllu")))
    validator = [sys.executable, "-m", "udtools.cli", "--lang=ud", "--level=2"]
    return {"ratio": ratio, "is_valid": not subprocess.run(validator, input=joined).returncode}


def main(model: Path, treebank: Path, seconds: float = 60) -> None:
    train = Treebank(treebank).read("train")
    texts = [raw_text(train[start : start + SENTENCES]) for start in range(0, len(train), SENTENCES)][:TEXTS]
    print(json.dumps({"serve": served(model, texts, seconds), "files": many_files(model, texts)}))


if __name__ == "__main__":
    typer.run(main)
