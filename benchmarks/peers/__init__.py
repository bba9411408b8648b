"""Other parsers, each a process in an environment of its own. `serving.py` is their side of the talk."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any, Self

from parser.data.conllu.sentences import Sentence

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS"], "1"
)


class Peer:
    def __init__(self, environment: Path, train: list[Sentence], folder: Path) -> None:
        """The environment's name is the peer's. It takes its vocabulary from `train`."""
        folder.mkdir()
        self.name, self.file = environment.name, folder / "data.conllu"
        self._write(train)
        self.process = subprocess.Popen(
            [environment / "bin" / "python", Path(__file__).with_name(f"run_{self.name}.py"), self.file],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | ONE_THREAD | {"CUDA_VISIBLE_DEVICES": "", "TQDM_DISABLE": "1"},
        )
        self._answer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.process.terminate()
        self.process.wait()

    def train(self, trees: list[Sentence], batch_words: int | None) -> float:
        """CPU-seconds for one pass. With no `batch_words`, the peer batches as it likes."""
        return self._ask(trees, do="train", batch_words=batch_words)["seconds"]

    def parse(self, trees: list[Sentence]) -> tuple[float, list[Sentence]]:
        """CPU-seconds, and the parses if the peer gives them."""
        answer = self._ask(trees, do="parse")
        return answer["seconds"], [
            tree.annotated({"HEAD": heads, "DEPREL": deprels})
            for tree, (heads, deprels) in zip(trees, answer["trees"], strict=False)
        ]

    def _ask(self, trees: list[Sentence], **request: Any) -> dict[str, Any]:
        self._write(trees)
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return self._answer()

    def _answer(self) -> dict[str, Any]:
        assert self.process.stdout
        if not (line := self.process.stdout.readline()):
            raise RuntimeError(f"{self.name} has ended. Its message is above.")
        return json.loads(line)

    def _write(self, trees: list[Sentence]) -> None:
        """Ordinary words alone."""
        blocks = ("".join(tree.lines[line] + "\n" for line in tree.word_lines) + "\n" for tree in trees)
        self.file.write_text("".join(blocks), encoding="utf-8")
