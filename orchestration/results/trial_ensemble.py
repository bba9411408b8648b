"""The best parser that a sweep's kept weights make: an ensemble of trials, or else one trial."""

import logging
import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from statistics import median

import numpy as np

from orchestration.results.export import config_text, needs_writing, source_in
from orchestration.results.trial_models import (
    describe_from_sweep,
    require_one_dataset,
    trial_votes,
    write_model,
)
from orchestration.store.records import Run
from orchestration.store.sweep_data import load_corpora
from orchestration.store.sweep_ledger import SweepLedger
from parser.checksums import is_intact_file
from parser.config.files import format_members
from parser.config.schema import Config
from parser.data.conllu.sentences import Sentence
from parser.data.corpus import Corpus
from parser.decoding.dev import DevVotes, attachment_score, pooled_dev
from parser.decoding.selection import select
from parser.devices import cpu_threads
from parser.errors import InputError
from parser.model.description import member_folder
from parser.model.dev_votes import batches_of, save_dev_votes
from parser.model.ensemble_folder import join
from parser.storage import require_unused, write_atomically
from reports.records import Ensembling

SHORTLIST = 12  # of the best trials; each costs a parse of dev
VOTING = 1.1  # the most that an ensemble takes, over its members' time

log = logging.getLogger("arcsweep")


@dataclass(frozen=True)
class TrialEnsemble:
    ledger: SweepLedger
    corpus: Corpus
    members: list[Run]
    votes: list[DevVotes]
    best: Run  # the best single trial, member or not
    found: Ensembling

    @classmethod
    def choose(cls, ledger: SweepLedger, with_unfinished: bool = False) -> "TrialEnsemble":
        """An unfinished trial counts at its best epoch so far. No process may be training it."""
        require_one_dataset(ledger)
        states = ["complete", "running"] if with_unfinished else ["complete"]
        trials = [trial for trial in ledger.read_runs() if trial.state in states and trial.history]
        kept = (t for t in sorted(trials, key=lambda t: -(t.score or 0)) if _has_weights(ledger, t))
        if not (shortlist := list(islice(kept, SHORTLIST))):
            raise InputError(f"{ledger.folder} has no complete trial with weights. Resume it first.")
        [corpus] = load_corpora(ledger)
        with cpu_threads(1):
            votes = [trial_votes(ledger, trial, corpus, prepared=True) for trial in shortlist]
        objective, gold = ledger.definition.objective, list(chain(*batches_of(corpus.dev)))
        words = objective.words_by_sentence(gold)

        def right(dev: DevVotes) -> np.ndarray:
            trees = chain(*(batch.votes.trees() for batch in dev))
            return objective.right_by_sentence(gold, list(map(Sentence.annotated, gold, trees)))

        def is_fast_enough(indices: Iterable[int]) -> bool:
            return _joint_speed([shortlist[index] for index in indices]) >= (objective.min_speed or 0)

        selection = select(votes, right, words, is_fast_enough)
        chosen = sorted(selection.weights, key=lambda index: shortlist[index].number)
        members, weights = [shortlist[i] for i in chosen], [selection.weights[i] for i in chosen]
        dev = pooled_dev(votes := [votes[i] for i in chosen], weights)
        found = Ensembling(
            members=[trial.number for trial in members],
            weights=weights,
            candidates=len(shortlist),
            las=attachment_score(dev),
            uas=attachment_score(dev, labelled=False),
            unseen_gain=selection.unseen_gain,
            objective=objective,
            score=100 * right(dev).sum() / words.sum(),
        )
        return cls(ledger, corpus, members, votes, shortlist[0], found)

    @property
    def configs(self) -> list[Config]:
        return [trial.config for trial in self.members]

    @property
    def words_per_second(self) -> float:
        """As its members parsed dev. Those over one frozen encoder share its work."""
        if self.found.objective.min_speed:
            return _joint_speed(self.members)
        seconds, encoders = 0.0, dict[tuple, float]()
        for trial in self.members:
            seconds += median(epoch.dev_seconds for epoch in trial.history)
            own = trial.config.pretrained, trial.config.pretrained_depth, trial.config.pretrained_mix
            encoders[own] = max(encoders.get(own, 0.0), trial.history[-1].encoder_seconds or 0.0)
        return self.members[0].history[0].dev_words / (seconds + sum(encoders.values()))

    def config_text(self) -> str:
        if not self.members[1:]:
            return config_text(self.ledger, self.members[0])
        own = {"trials": self.found.members, "dev_las": round(self.found.las, 2)}
        return format_members(self.configs, source_in(self.ledger, own))

    def write_model(self, out: Path) -> None:
        if self.members[1:]:
            for index, trial in enumerate(self.members):
                write_model(self.ledger, trial, self.corpus, member_folder(out, index))
            join(out, len(self.members), self.votes, {"checksums": self.corpus.checksums}, self.found.weights)
        else:
            save_dev_votes(self.votes[0], out)
            write_model(self.ledger, self.members[0], self.corpus, out)
        describe_from_sweep(self.ledger, out, self.configs, self.found.uas, self.found.las)


def export_ensemble(ledger: SweepLedger, out: Path | None, model: Path | None, force: bool) -> str:
    if model is not None:
        require_unused(model, "Choose another --model.")
    chosen = TrialEnsemble.choose(ledger)
    log.info("%s", chosen.found.description)
    text = chosen.config_text()
    if out is not None and not needs_writing(out, chosen.configs, text, force):
        out = None
    if model is not None:
        chosen.write_model(model)
    if out is not None:
        write_atomically(out, text)
    return text


def _joint_speed(trials: list[Run]) -> float:
    """From their own timings, which only a sweep with a least speed has."""
    seconds = sum(1 / (trial.speed or math.inf) for trial in trials) * (VOTING if trials[1:] else 1)
    return 1 / seconds if seconds else math.inf


def _has_weights(ledger: SweepLedger, trial: Run) -> bool:
    path = ledger.weights(trial)
    if not (is_whole := is_intact_file(path)) and path.exists():
        log.warning("%s is damaged, so %s is left out.", path, trial.name)
    return is_whole
