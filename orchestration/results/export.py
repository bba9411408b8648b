"""A trial's config and model, written out. It reads the ledger alone, so it works while the sweep runs."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

from orchestration.results.findings import baseline_of, confirmation_of
from orchestration.results.method import search_method
from orchestration.store.records import Run, best_trial
from orchestration.store.sweep_ledger import SweepLedger
from parser.config.documents import read_document
from parser.config.files import SHIPPED, format_config, load_configs, source_of
from parser.config.schema import Config
from parser.config.yaml_text import parse_yaml
from parser.errors import InputError
from parser.storage import write_atomically
from reports.records import Confirmation

log = logging.getLogger("arcsweep")


def chosen_trial(ledger: SweepLedger, number: int | None) -> Run:
    """The trial asked for, else the confirmed winner, else the best of the search."""
    trials = ledger.read_runs()
    best, confirmation = best_trial(trials), confirmation_of(ledger, trials)
    if number is None and confirmation:
        number = confirmation.winner
        if best and not confirmation.current:
            log.warning(
                "Trial %d now leads the search, and came after `confirm`. So %s, which won that, "
                "no longer counts as confirmed. Run `confirm` again.",
                *(best.number, confirmation.name_of(number)),
            )
        if number < 0:
            return _rival(ledger, confirmation)
    if number is None:
        if best is None:
            raise InputError(f"{ledger.folder} has no complete trial. Resume it, or choose one with --trial.")
        return best
    trial = next((trial for trial in trials if trial.number == number), None)
    if trial is None:
        raise InputError(f"{ledger.folder} has no trial {number}: it has {len(trials)}, counted from 0.")
    if trial.state != "complete":
        log.warning("Trial %d is %s, not complete.", trial.number, trial.state)
    return trial


def _rival(ledger: SweepLedger, confirmation: Confirmation) -> Run:
    name = confirmation.name_of(confirmation.winner)
    for run in ledger.read_runs("confirmation"):
        if run.repeats == confirmation.winner:
            log.warning(
                "The confirmed winner is %s, and no trial of the search. For one, give --trial.", name
            )
            return run
    raise InputError(f"The runs of {name} are lost. Run `confirm` again, or choose a --trial.")


def source_in(ledger: SweepLedger, own: dict[str, Any]) -> dict[str, Any]:
    """Where an exported config came from. `own` tells of its trials."""
    definition, trials = ledger.definition, ledger.read_runs()
    baseline = baseline_of(ledger, trials)
    for warning in baseline.warnings:
        log.warning("%s", warning)
    return {
        "sweep": definition.name,
        "treebank": " and ".join(definition.names),
        **({"folds": definition.folds} if definition.folds > 1 else {}),
        "train_fraction": definition.train_fraction,
        **own,
        "base": baseline.description,
        "method": search_method(ledger, trials),
        **({"warnings": baseline.warnings} if baseline.warnings else {}),
        "confirmed": False,
    }


def config_text(ledger: SweepLedger, trial: Run) -> str:
    """A trial's complete config as YAML, with where it came from."""
    las = None if trial.best_las is None else round(trial.best_las, 2)
    number, objective = trial.repeats or trial.number, ledger.definition.objective
    own: dict[str, Any] = {"trial": number} if number >= 0 else {"rival": trial.label}
    own |= {"seed": trial.seed, "dev_las": las}
    if trial.score is not None:
        own[f"dev_{objective.metric}"] = round(trial.score, 2)
    if trial.speed:
        own |= {"words_per_second": round(trial.speed), "min_speed": objective.min_speed}
    source = source_in(ledger, own)
    confirmation = confirmation_of(ledger, ledger.read_runs())
    if confirmation and confirmation.current and confirmation.winner == number:
        winner = confirmation.candidates[0]
        source["confirmed"] = True
        source["confirmation"] = {
            "scored_on": confirmation.scored_on,
            "seeds": confirmation.seeds,
            f"mean_{confirmation.objective.metric}": round(winner.mean or 0.0, 2),
            "std": round(winner.std or 0.0, 2),
            "beats_base": confirmation.beats_base if confirmation.includes(0) else None,
            "verdict": confirmation.verdict,
        }
    return format_config(trial.config, source)


def needs_writing(out: Path, configs: list[Config], text: str, force: bool) -> bool:
    """A file that holds this very export, in any release's wording, is left as it is."""
    if out.is_dir():
        raise InputError(f"--out {out} is a folder. Name a file, such as best.yaml.")
    if force or not out.exists():
        return True
    with suppress(InputError):
        (old, _), new = read_document(out, SHIPPED, "config"), parse_yaml(text, "the export")
        if (
            "format" in old
            and load_configs(out) == configs
            and _claims(source_of(out)) == _claims(new["source"])
        ):
            return False
    raise InputError(f"{out} already exists. Choose another --out, or add --force to replace it.")


def _claims(source: dict[str, Any]) -> list[Any]:
    """What a `source` says, apart from its wording."""
    confirmation = source.get("confirmation")
    figures = confirmation | {"verdict": ""} if isinstance(confirmation, dict) else None
    return [figures, *map(source.get, ["sweep", "trial", "treebank", "train_fraction", "seed", "dev_las"])]


def export(ledger: SweepLedger, number: int | None, out: Path | None, model: Path | None, force: bool) -> str:
    trial = chosen_trial(ledger, number)
    text = config_text(ledger, trial)
    if out is not None and not needs_writing(out, [trial.config], text, force):
        out = None
    if model is not None:
        from orchestration.results.trial_models import export_model  # needs torch

        export_model(ledger, trial, model)
    if out is not None:
        write_atomically(out, text)
    return text
