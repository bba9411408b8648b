"""The training runs of docs/results.md. A run whose figures are in OUT is skipped, and one begun goes on.

python -m benchmarks.accuracy TREEBANKS VECTORS FOLDER [--out docs/figures] [--only NAME]...

TREEBANKS is laid out as `ud-2.16/UD_Wolof-WTB`. FOLDER takes the models.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import typer
from llvmlite.binding import get_host_cpu_name

EWT = "--treebank TREEBANKS/ud-2.3/UD_English-EWT --vectors VECTORS"
WOLOF = "--treebank TREEBANKS/ud-2.16/UD_Wolof-WTB"
LARGE = "--set pretrained=FacebookAI/roberta-base --set grafting=0 --set embedding_dropout=0.35 --epochs 12"
NO_LSTM = "--set encoder=feed-forward --set batch_sentences=16 --epochs 15"
RUNS = {
    "ewt-bist": f"train bist {EWT}",
    "ewt-attention-average": f"train attention-average {EWT}",
    "ewt-attention-finished": f"train attention-finished {EWT} --set lstm_layers=3 --set batch_sentences=16",
    **{
        f"ewt-attention-{state}": f"train attention-{state} {EWT} --set batch_sentences=16 --epochs {epochs}"
        for state, epochs in {"universal": 30, "stack-buffer": 30, "sentence": 15}.items()
    },
    **{f"ewt-no-lstm-{name}": f"train {name} {EWT} {NO_LSTM}" for name in ("bist", "attention-stack-buffer")},
    "wolof-ensemble": f"final ensemble {WOLOF} --seeds 3",
    "ewt-pretrained": f"final pretrained --treebank TREEBANKS/ud-2.16/UD_English-EWT {LARGE} --seeds 1",
    "tamil-pretrained": "final pretrained --treebank TREEBANKS/ud-2.16/UD_Tamil-TTB --seeds 3",
    "uyghur-pretrained": "final pretrained --treebank TREEBANKS/ud-2.16/UD_Uyghur-UDT --seeds 3",
}


def figures_of(seed: int, epochs: list[dict[str, Any]], test: dict[str, float] | None) -> dict[str, Any]:
    best = max(epochs, key=lambda epoch: epoch["las"])
    scores = {"dev_las": best["las"], "dev_uas": best["uas"]} | {
        f"test_{k}": v for k, v in (test or {}).items()
    }
    return {
        "seed": seed,
        **{key: round(score, 2) for key, score in scores.items()},
        "cpu_minutes": round(sum(epoch["cpu_seconds"] for epoch in epochs) / 60, 1),
        "dev_las_by_epoch": [round(epoch["las"], 2) for epoch in epochs],
    }


def main(
    treebanks: Path,
    vectors: Path,
    folder: Path,
    out: Path = Path("docs/figures"),
    only: list[str] | None = None,
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for name in only or RUNS:
        if (out / f"{name}.json").exists():
            continue
        words = [
            w.replace("TREEBANKS", str(treebanks)).replace("VECTORS", str(vectors))
            for w in RUNS[name].split()
        ]
        words += ["--out", str(folder / name), "--keep-overlap", "--resume", "--device", "cpu", "--json"]
        words += ["--workspace", str(folder / "runs"), "--parallel", "1"] if words[0] == "final" else []
        printed = json.loads(subprocess.check_output([sys.executable, "-m", "arcsweep", *words]))
        if words[0] == "final":
            seeds = json.loads((folder / name / "final.json").read_text(encoding="utf-8"))["seeds"]
            runs = [figures_of(int(seed), run["history"], run["test"]) for seed, run in sorted(seeds.items())]
        else:
            runs = [figures_of(0, printed["epochs"], None)]
        figures = {
            "command": f"arcsweep {RUNS[name]} --keep-overlap",
            "cpu": get_host_cpu_name(),
            "runs": runs,
        }
        (out / f"{name}.json").write_text(json.dumps(figures) + "\n", encoding="utf-8")


if __name__ == "__main__":
    typer.run(main)
