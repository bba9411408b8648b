"""`auto` against one run of `default` that is stopped at the same moment. Nothing else may use the machine.

    python -m benchmarks.anytime auto TREEBANK FOLDER MINUTES... [--seed 1] [--busy-loops 2] [--test]
    python -m benchmarks.anytime default TREEBANK FOLDER MINUTES... [--seed 1] [--busy-loops 2]
    python -m benchmarks.anytime sweep TREEBANK FOLDER MINUTES [--seed 1]

`auto` goes on for each of the MINUTES in turn, from a portfolio that is derived without the treebank,
and with no pretrained encoder.
`sweep` is that search alone, in FOLDER/sweep, for `confirm` to test.
`default` is trained once, and gives its best dev LAS at each of them. FOLDER must be new.
"""

import json
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer
import yaml

import arcsweep
from benchmarks.portfolio.derive import derive, records

# The command line, with the portfolio in the file that is its first argument
WITH_PORTFOLIO = """import pathlib, sys, arcsweep.cli, search_spaces.strategies.portfolio as portfolio
portfolio.LEARNED = pathlib.Path(sys.argv.pop(1))
arcsweep.cli.main()"""

app = typer.Typer()


@app.command()
def auto(
    treebank: Path, folder: Path, minutes: list[float], seed: int = 1, busy_loops: int = 0, test: bool = False
) -> None:
    command = [*_searching("auto", treebank, folder, seed), "--pretrained=none", "--json"]
    for more in minutes:
        with _beside(busy_loops):
            began = time.monotonic()
            result = json.loads(subprocess.check_output([*command, f"--time-budget={more}m"]))
            seconds = time.monotonic() - began
        shown = {key: result[key] for key in ("dev", "members", "trials", "base_trial")}
        print(json.dumps({"minutes": more, "seconds": round(seconds), **shown}), flush=True)
    if test:
        [gold] = treebank.glob("*-test.conllu")
        arcsweep.parse(result["model"], gold, parsed := folder / "test.conllu", device="cpu")
        print(json.dumps({"test_las": arcsweep.evaluate(gold, parsed)["las"]}))


@app.command()
def sweep(treebank: Path, folder: Path, minutes: float, seed: int = 1) -> None:
    subprocess.run([*_searching("sweep", treebank, folder, seed), f"--time-budget={minutes}m"], check=True)


@app.command()
def default(treebank: Path, folder: Path, minutes: list[float], seed: int = 1, busy_loops: int = 0) -> None:
    command = [sys.executable, "-m", "arcsweep", "train", "default", f"--treebank={treebank}"]
    command += [f"--out={folder}", f"--seed={seed}"]
    best, began = dict.fromkeys(minutes, 0.0), time.monotonic()
    with _beside(busy_loops), subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as training:
        for line in training.stderr or []:
            if (now := (time.monotonic() - began) / 60) > max(minutes):
                training.send_signal(signal.SIGTERM)
                break
            if found := re.match(r"epoch .* dev LAS ([\d.]+)", line):
                best |= {moment: max(las, float(found[1])) for moment, las in best.items() if now <= moment}
    print(json.dumps(best))


def _searching(name: str, treebank: Path, folder: Path, seed: int) -> list[str]:
    """The command of that name, with a portfolio that knows nothing of the treebank."""
    folder.mkdir(parents=True)
    others = [record for own, record in records().items() if own != treebank.name]
    portfolio = folder / "portfolio.yaml"
    portfolio.write_text(yaml.safe_dump(derive(others).model_dump(), sort_keys=False))
    flags = [f"--treebank={treebank}", f"--workspace={folder}", f"--name={name}", f"--seed={seed}"]
    return [sys.executable, "-c", WITH_PORTFOLIO, str(portfolio), name, *flags]


@contextmanager
def _beside(busy_loops: int) -> Iterator[None]:
    loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(busy_loops)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


if __name__ == "__main__":
    app()
