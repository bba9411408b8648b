"""The best parser that a sweep's kept weights make: an ensemble of trials, or else one trial."""

import logging
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from statistics import median

from orchestration.results.export import recipe_of, trial_source, write_export
from orchestration.results.trial_models import only_dataset, with_votes, write_trials
from orchestration.store.records import Trial
from orchestration.store.sweep_ledger import SweepLedger
from parser.checksums import is_intact_file
from parser.devices import cpu_threads
from parser.errors import InputError
from parser.evaluation.history import scored_epochs
from parser.model.description import StoredModel
from parser.model.joining import Joined, join
from parser.training.recipe import Member, Recipe
from reports.records import Ensembling

SHORTLIST = 12  # of the best trials; each costs a parse of dev
FAR_BEHIND = 3.0  # points under the best trial, from which a paused one is not worth that parse
VOTING = 1.1  # the most that an ensemble takes, over its members' time

log = logging.getLogger("arcsweep")


@dataclass(frozen=True)
class TrialEnsemble:
    ledger: SweepLedger
    members: list[Trial]
    models: list[StoredModel]
    joined: Joined
    best: Trial  # the best single trial, member or not
    found: Ensembling

    @classmethod
    def choose(
        cls, ledger: SweepLedger, with_unfinished: bool = False, encoders: bool = True
    ) -> "TrialEnsemble":
        """A trial counts at its best so far. `with_unfinished` admits those with a finite schedule too."""
        dataset, objective = only_dataset(ledger), ledger.definition.objective
        trials = [
            trial
            for trial in ledger.read_trials()
            if trial.is_ranked or (with_unfinished and trial.state == "running" and trial.score is not None)
            if encoders or not trial.config.encoder_name
        ]
        least = max((trial.score or 0 for trial in trials), default=0) - FAR_BEHIND
        trials = [trial for trial in trials if trial.state != "paused" or (trial.score or 0) > least]
        kept = (t for t in sorted(trials, key=lambda t: -(t.score or 0)) if _has_weights(ledger, t))
        if not (shortlist := list(islice(kept, SHORTLIST))):
            raise InputError(f"{ledger.folder} has no complete trial with weights. Resume it first.")
        with cpu_threads(1):
            models, votes = zip(*(with_votes(ledger, trial, dataset) for trial in shortlist), strict=True)

        def is_fast_enough(indices: Iterable[int]) -> bool:
            return _joint_speed([shortlist[index] for index in indices]) >= (objective.min_speed or 0)

        among_all = join(votes, None, objective, dataset.dev, is_fast_enough)
        chosen = sorted(
            (i for i, weight in enumerate(among_all.weights) if weight), key=lambda i: shortlist[i].number
        )
        joined = join(
            [votes[i] for i in chosen], [among_all.weights[i] for i in chosen], objective, dataset.dev
        )
        found = Ensembling(
            members=[shortlist[i].number for i in chosen],
            weights=joined.weights,
            candidates=len(shortlist),
            las=joined.las,
            uas=joined.uas,
            unseen_gain=among_all.unseen_gain,
            objective=objective,
            score=joined.score,
            unfinished=[shortlist[i].number for i in chosen if shortlist[i].state != "complete"],
        )
        return cls(
            ledger, [shortlist[i] for i in chosen], [models[i] for i in chosen], joined, shortlist[0], found
        )

    @property
    def dev(self) -> dict[str, float]:
        return {"uas": self.found.uas, "las": self.found.las} | {
            self.found.objective.metric: self.found.score
        }

    @property
    def encoders(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (trial.config.encoder_name for trial in self.members))))

    @cached_property
    def recipe(self) -> Recipe:
        members = [
            Member(config=t.config, seed=t.seed, last_epoch=t.epochs_if_unfinished) for t in self.members
        ]
        if not members[1:]:
            return recipe_of(self.ledger, members, trial_source(self.ledger, self.members[0]), self.found)
        source = {"trials": self.found.members, "dev_las": round(self.found.las, 2)}
        return recipe_of(self.ledger, members, source, self.found)

    @property
    def words_per_second(self) -> float:
        """As its members parsed dev. Those over one frozen encoder share its work."""
        if self.found.objective.min_speed:
            return _joint_speed(self.members)
        seconds, encoders = 0.0, dict[tuple, float]()
        for trial in self.members:
            epochs = scored_epochs(trial.with_cut)
            seconds += median(epoch.dev_seconds for epoch in epochs)
            own = trial.config.pretrained, trial.config.pretrained_depth, trial.config.pretrained_mix
            encoders[own] = max(encoders.get(own, 0.0), epochs[-1].encoder_seconds or 0.0)
        return epochs[0].dev_words / (seconds + sum(encoders.values()))

    def write_model(self, out: Path) -> None:
        write_trials(self.ledger, self.models, self.joined, out)


def export_ensemble(ledger: SweepLedger, out: Path | None, model: Path | None, force: bool) -> str:
    chosen = TrialEnsemble.choose(ledger)
    log.info("%s", chosen.found.choice)
    return write_export(chosen.recipe, out, force, model, chosen.write_model)


def _joint_speed(trials: list[Trial]) -> float:
    """From their own timings, which only a sweep with a least speed has."""
    seconds = sum(1 / (trial.speed or math.inf) for trial in trials) * (VOTING if trials[1:] else 1)
    return 1 / seconds if seconds else math.inf


def _has_weights(ledger: SweepLedger, trial: Trial) -> bool:
    path = ledger.weights(trial)
    if not (is_whole := is_intact_file(path)) and path.exists():
        log.warning("%s is damaged, so %s is left out.", path, trial.name)
    return is_whole
