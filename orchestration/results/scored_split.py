"""A sweep's dev or holdout sentences as one list, over all its folds and treebanks."""

from typing import Literal

import numpy as np

from orchestration.store.records import Trial
from orchestration.store.sweep_data import load_gold
from orchestration.store.sweep_ledger import SweepLedger
from parser.data.conllu.reading import read_trees
from parser.data.conllu.sentences import Sentence
from reports.statistics.differences import scores_of


class ScoredSplit:
    """Its counts are weighted, so that right words over words is the mean over the datasets.

    The folds of a treebank share a holdout. Its sentences are listed once, with the folds' mean counts.
    """

    def __init__(self, ledger: SweepLedger, split: Literal["dev", "holdout"]) -> None:
        self.ledger, self.split, self.objective = ledger, split, ledger.definition.objective
        self.gold = load_gold(ledger, split)  # by dataset
        treebanks = len(ledger.definition.treebanks)
        self.distinct = self.gold[:treebanks] if split == "holdout" else self.gold
        words = [self.objective.words_by_sentence(trees) for trees in self.distinct]
        lengths, sums = [len(own) for own in words], np.array([own.sum() for own in words])
        self.weights = np.repeat(sums.mean() / sums, lengths)
        self.words = self.weights * np.concatenate(words)
        self.treebank = np.repeat(np.arange(len(words)) % treebanks, lengths)

    @property
    def sentences(self) -> list[Sentence]:
        return [tree for trees in self.distinct for tree in trees]

    def predicted(self, trial: Trial, dataset: int) -> list[Sentence]:
        return read_trees(self.ledger.predictions(trial, self.split, dataset), stored=True)

    def parses(self, trial: Trial) -> list[Sentence]:
        """Of `sentences`. Those of a holdout are the first fold's."""
        return [tree for dataset in range(len(self.distinct)) for tree in self.predicted(trial, dataset)]

    def right_in(self, trial: Trial, dataset: int) -> np.ndarray:
        return self.objective.right_by_sentence(self.gold[dataset], self.predicted(trial, dataset))

    def right(self, trial: Trial) -> np.ndarray:
        counts = np.concatenate([self.right_in(trial, dataset) for dataset in range(len(self.gold))])
        return self.weights * counts.reshape(-1, len(self.words)).mean(0)

    def by_treebank(self, right: np.ndarray) -> dict[str, float]:
        """The mean score of some runs on each, if there are several."""
        names = self.ledger.definition.names
        owns = {name: self.treebank == index for index, name in enumerate(names) if names[1:]}
        return {name: float(scores_of(right[:, own], self.words[own]).mean()) for name, own in owns.items()}
