"""A sweep's trials as the scheduler sees them."""

import json
from collections.abc import Sequence
from functools import partial
from statistics import median

from orchestration.store.records import Trial
from orchestration.store.sweep_ledger import Definition
from parser.config.files import changed
from parser.data.batching import batches_per_epoch
from parser.data.corpus import Corpus
from parser.evaluation.history import cpu_seconds, scored_epochs
from parser.evaluation.objective import most_epochs
from search_spaces.scheduler import Curve, Scheduler, first_rung
from search_spaces.sources import probes_of


class TrialScheduler(Scheduler):
    def __init__(self, definition: Definition, corpora: Sequence[Corpus], by_time: bool) -> None:
        """Without `by_time`, work is counted in epochs."""
        base, lengths = definition.base, corpora[0].epoch_lengths(definition.base)
        warmup = base.warmup / batches_per_epoch(lengths, base)
        super().__init__(1 if corpora[1:] else first_rung(int(lengths.sum()), warmup, most_epochs(base)))
        self.definition, self.by_time = definition, by_time
        self.probes = {changed(base, probe).identity() for probe in probes_of(definition.space, base)}

    def report_trial(self, trial: Trial, scores: list[float]) -> None:
        self.report(trial.number, self._curve(trial, scores))

    def _curve(self, trial: Trial, scores: list[float]) -> Curve:
        space, treebanks = self.definition.space, len(self.definition.treebanks)
        bracket, is_probe = json.dumps(trial.params.get(space.balance or "")), trial.identity in self.probes
        is_first = all(c.bracket != bracket for n, c in self.curves.items() if n < trial.number)
        may_pause = trial.open_ended or (trial.datasets > 1 and not space.is_listed)
        is_spared = is_first or bool(trial.label) or not may_pause
        curve = partial(Curve, is_spared=is_spared, bracket=bracket)
        if not scores or not trial.epochs or space.is_listed:
            return curve()
        if trial.datasets > 1:  # it is judged after each fold, on all treebanks
            scores = scores[treebanks - 1 :: treebanks]
            seconds = sum(epoch.seconds for epoch in trial.epochs) / max(1, len(scores))
            return curve(range(1, len(scores) + 1), scores, 1.0, seconds, is_probe=is_probe)
        scored = scored_epochs(trial.history)
        # The median, since a first epoch may compile. CPU time, since other work may have had the core
        work = median(cpu_seconds([epoch]) for epoch in scored) if self.by_time else 1.0
        seconds, steps = median(epoch.seconds for epoch in trial.history), [epoch.epoch for epoch in scored]
        adds_encoder = trial.config.encoder_name and not self.definition.base.encoder_name
        return curve(
            steps,
            trial.objective.curve(scored),
            work,
            seconds,
            is_probe=is_probe,
            is_complete=trial.state == "complete",
            gives_way=bool(is_probe and adds_encoder and self.by_time and self.definition.fills_time),
            # The portfolio's larger networks end ahead, and yet trail at equal time on the first rungs
            is_proven=self.by_time and trial.drawn_by == "portfolio",
        )
