"""What each step is given. A step's `checks` name its checks, each of which returns figures or raises."""

import string
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from parser.data.corpus import Corpus
from parser.data.dataset import read_dataset
from parser.data.description import Data
from parser.data.treebank import Treebank

Checks = dict[str, Callable[[], dict[str, Any]]]
SMALL_ENCODER = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "num_hidden_layers": 3}


@dataclass
class Bench:
    device: torch.device
    treebank: str
    folder: Path  # for scratch

    @property
    def is_card(self) -> bool:
        return self.device.type == "cuda"

    @cached_property
    def corpus(self) -> Corpus:
        if self.is_card:
            return read_dataset(Data(treebank=self.treebank)).corpus
        return short_corpus(self.treebank)

    def random_encoder(self, name: str, words: list[str], **sizes: Any) -> str:
        """A BERT that has a piece for each of the words, and spells any other."""
        import transformers

        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
        letters = sorted({*string.ascii_lowercase, *"".join(words)})
        pieces += [start + letter for letter in letters for start in ("", "##")]
        rows = {piece: row for row, piece in enumerate(dict.fromkeys(pieces))}
        transformers.BertTokenizer(rows, strip_accents=False).save_pretrained(self.folder / name)
        sizes["vocab_size"] = max(len(rows), sizes.get("vocab_size", 0))
        transformers.BertModel(transformers.BertConfig(**sizes)).save_pretrained(self.folder / name)
        return str(self.folder / name)


def short_corpus(treebank: str) -> Corpus:
    """Each step of a parse is slow on the imitation."""
    trees = [tree for tree in Treebank(treebank).read("train") if len(tree) < 9]
    return Corpus.build(trees[:12], trees[12:18])
