"""Which configs `confirm` trains again."""

import logging
from collections.abc import Sequence

from orchestration.store.records import Trial, ranked, rival_numbers
from orchestration.store.sweep_ledger import SweepLedger
from parser.config.schema import Config
from parser.errors import InputError
from reports.records import Tuning, ValueTuning
from reports.statistics.confirmation import BASE
from reports.text import listed

log = logging.getLogger("arcsweep")


def leaders(trials: list[Trial], top: int) -> dict[int, Trial]:
    """The base, unless it is too slow, and the best of the other configs."""
    base = trials[BASE]
    others = [group[0] for group in ranked(trials) if group[0].identity != base.identity]
    return {trial.number: trial for trial in [base] * (not base.is_too_slow) + others[:top]}


def tuning_of(ledger: SweepLedger, trials: list[Trial], option: str) -> Tuning:
    """Each value's best trial. Those in which the option has no effect are left out."""
    choices = {key: own.choices for key, own in ledger.definition.space.parameters.items() if own.choices}
    if option not in choices:
        known = f"Here that is {listed(choices)}." if choices else "This one has none."
        raise InputError(f"--by {option}: it must be an option that the sweep chose from a list. {known}")
    values = []
    for value in choices[option]:
        own = [
            t for t in trials if (option, value) in t.params.items() and (t.state != "running" or t.is_ranked)
        ]
        best = next((group[0].number for group in ranked(own)), None)
        complete = sum(trial.state == "complete" for trial in own)
        values.append(ValueTuning(value=value, trials=len(own), complete=complete, best=best))
    if sum(value.best is not None for value in values) < 2:
        raise InputError(
            f"--by {option}: fewer than two of its values have a complete trial. Resume the sweep with more "
            f"--trials, or begin one whose space has `balance: {option}`."
        )
    return Tuning(option=option, values=values)


def with_rivals(
    ledger: SweepLedger, candidates: dict[int, Trial], rivals: Sequence[tuple[str, Config]]
) -> dict[int, Trial]:
    """By the numbers that `confirm` shows."""
    found, trials = dict(candidates), ledger.read_trials()
    numbers = rival_numbers(ledger.read_trials("confirmation"))
    for label, config in rivals:
        known = [*found.values(), *(trial for trial in trials if trial.state == "complete")]
        if same := next((trial for trial in known if trial.identity == config.identity()), None):
            log.info("%s is the same config as %s.", label, same.label or same.name)
            found[same.number] = same
            continue
        number = numbers.setdefault(config.identity(), -len(numbers) - 1)
        params = ledger.definition.params_of(config)
        found[number] = Trial(number=number, label=label, params=params, config=config, seed=0)
    return found
