"""Time and memory as the data grows, and as a sentence does."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.workloads import LARGE, epoch_of, seconds, summary, train_on, trainer_of
from parser.config.files import load_config, single_names
from parser.data.conllu.sentences import format_sentences
from parser.data.corpus import Corpus
from parser.data.dataset import Dataset
from parser.model.folder import begin_model, describe, save_weights
from parser.training.trainer import Trainer

ROUNDS, LONG = 3, 2000
# A child's own count of its peak starts at its parent's size
WITH_PEAK = """
import sys, arcsweep
arcsweep.parse(sys.argv[1], sys.argv[2], open("/dev/null", "wb"), device="cpu")
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def measure(dataset: Dataset, folder: Path) -> dict[str, Any]:
    train, dev = dataset.train, dataset.dev
    tenth, whole = (trainer_of("bist", Corpus.build(part, dev), **LARGE) for part in (train[::10], train))

    def time_a_word(trainer: Trainer) -> float:
        return seconds(partial(train_on, trainer, epoch_of(trainer))) / trainer.corpus.train.lengths.sum()

    ratios = [time_a_word(whole) / time_a_word(tenth) for _ in range(ROUNDS)]
    words = [form for tree in dev for form in tree.forms][:LONG]
    long = "".join(f"{number}\t{form}" + "\t_" * 8 + "\n" for number, form in enumerate(words, 1))
    names = [name for name in single_names() if load_config(name).pretrained_use == "none"]
    return {
        "time_a_word_with_ten_times_the_data": summary(ratios),
        "parse_gib": {
            f"{times} times dev": _peak(whole, format_sentences(dev) * times, dataset, folder)
            for times in (2, 20)
        },
        "long_sentence_gib": {
            name: _peak(trainer_of(name, whole.corpus), long, dataset, folder) for name in names
        },
    }


def _peak(trainer: Trainer, text: str, dataset: Dataset, folder: Path) -> float:
    begin_model(folder, describe(trainer.model, dataset, trainer.seed, "las", None), None)
    save_weights(trainer.network.stored_weights(), folder)
    (folder / "input.conllu").write_text(text, encoding="utf-8")
    kibibytes = subprocess.check_output([sys.executable, "-c", WITH_PEAK, folder, folder / "input.conllu"])
    return round(int(kibibytes) / 2**20, 3)
