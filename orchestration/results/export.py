"""A trial's config and model, written out. It reads the ledger alone, so it works while the sweep runs."""

import logging
import math
import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from orchestration.results.findings import baseline_of, confirmation_of
from orchestration.results.method import search_method
from orchestration.store.records import Trial, best_trial, ranked, rival_numbers
from orchestration.store.sweep_ledger import SweepLedger
from parser.config.yaml_text import parse_yaml
from parser.errors import InputError
from parser.storage import require_unused, write_atomically
from parser.text.training import TOKENIZER
from parser.training.recipe import Member, Recipe, load_recipe
from reports.records import Confirmation, Ensembling
from reports.text import size_text, speed_text

log = logging.getLogger("arcsweep")


def chosen_trial(ledger: SweepLedger, number: int | None) -> Trial:
    """The trial asked for, else the confirmed winner, else the best of the search."""
    trials = ledger.read_trials()
    best, confirmation = best_trial(trials), confirmation_of(ledger, trials)
    if number is None and confirmation:
        if best and not confirmation.current:
            raise InputError(
                f"Trial {best.number} now leads the search, and came after `confirm`, which "
                f"{confirmation.name_of(confirmation.winner)} won. To compare them, run `arcsweep confirm "
                f"{shlex.quote(str(ledger.folder))}` again. Or choose one with --trial."
            )
        if (number := confirmation.winner) < 0:
            return _rival(ledger, confirmation)
    if number is None:
        if best is None:
            raise InputError(f"{ledger.folder} has no complete trial. Resume it, or choose one with --trial.")
        return best
    trial = next((trial for trial in trials if trial.number == number), None)
    if trial is None:
        raise InputError(f"{ledger.folder} has no trial {number}: it has {len(trials)}, counted from 0.")
    if not trial.is_ranked:
        log.warning("Trial %d is %s, not complete.", trial.number, trial.state)
    return trial


def best_within(ledger: SweepLedger, min_speed: float | None, max_size: float | None) -> int:
    """The number of the best trial on the front of score, speed and size that meets these limits."""
    from orchestration.results.trial_models import with_sizes  # needs torch

    trials = [group[0] for group in ranked(ledger.read_trials())]
    for trial in with_sizes(ledger, trials) if max_size else trials:
        is_small = not max_size or (trial.bytes or math.inf) <= 1e6 * max_size
        if is_small and (trial.words_per_second or 0) >= (min_speed or 0):
            log.info("Trial %d is the best within those limits.", trial.number)
            return trial.number
    fastest = max((trial.words_per_second or 0 for trial in trials), default=0)
    smallest = min((trial.bytes for trial in trials if trial.bytes), default=0)
    raise InputError(
        f"No ranked trial is within those limits. The fastest parses {speed_text(fastest)}"
        + (f", and the smallest takes {size_text(smallest)}." if smallest else ".")
    )


def _rival(ledger: SweepLedger, confirmation: Confirmation) -> Trial:
    name = confirmation.name_of(confirmation.winner)
    repeated = ledger.read_trials("confirmation")
    numbers = rival_numbers(repeated)
    for trial in repeated:
        if numbers.get(trial.identity) == confirmation.winner:
            log.warning(
                "The confirmed winner is %s, and no trial of the search. For one, give --trial.", name
            )
            return trial
    raise InputError(f"The runs of {name} are lost. Run `confirm` again, or choose a --trial.")


def recipe_of(
    ledger: SweepLedger, members: list[Member], own: dict[str, Any], ensembling: Ensembling | None = None
) -> Recipe:
    """`own` is what its `source` says of these trials."""
    definition, trials = ledger.definition, ledger.read_trials()
    baseline = baseline_of(ledger, trials)
    for warning in baseline.warnings:
        log.warning("%s", warning)
    source = {
        "sweep": definition.name,
        "treebank": " and ".join(definition.names),
        **({"folds": definition.folds} if definition.folds > 1 else {}),
        "train_fraction": definition.data.train_fraction,
        "confirmed": False,
        **own,
        "base": baseline.description,
        "method": search_method(ledger, trials, ensembling),
        **({"warnings": baseline.warnings} if baseline.warnings else {}),
    }
    return Recipe(
        members=members,
        weights=ensembling.weights if ensembling and members[1:] else None,
        metric=definition.objective.metric,
        data=None if definition.treebanks[1:] else definition.data,
        teacher=definition.teacher,
        tokenizer=(ledger.folder / TOKENIZER).exists(),
        search_seeds=sorted({trial.seed for trial in ledger.read_all()}),
        source=source,
    )


def trial_source(ledger: SweepLedger, trial: Trial) -> dict[str, Any]:
    is_rival, objective = trial.role != "search", ledger.definition.objective
    own: dict[str, Any] = {"rival": trial.label} if is_rival else {"trial": trial.number}
    own |= {"seed": trial.seed, "dev_las": trial.best_las and round(trial.best_las, 2)}
    if trial.score is not None:
        own[f"dev_{objective.metric}"] = round(trial.score, 2)
    if trial.speed:
        own |= {"words_per_second": round(trial.speed), "min_speed": objective.min_speed}
    confirmation = confirmation_of(ledger, ledger.read_trials())
    if confirmation and confirmation.current and (is_rival or confirmation.winner == trial.number):
        winner = confirmation.candidates[0]
        own["confirmed"] = True
        own["confirmation"] = {
            "scored_on": confirmation.scored_on,
            "seeds": confirmation.seeds,
            f"mean_{confirmation.objective.metric}": round(winner.mean or 0.0, 2),
            "std": round(winner.std or 0.0, 2),
            "beats_base": confirmation.beats_base if confirmation.includes(0) else None,
            "verdict": confirmation.verdict,
        }
    return own


def export(ledger: SweepLedger, number: int | None, out: Path | None, model: Path | None, force: bool) -> str:
    trial = chosen_trial(ledger, number)
    trained = trial if model is None else _with_weights(ledger, trial)

    def write_model(folder: Path) -> None:
        from orchestration.results.trial_models import export_model  # needs torch

        export_model(ledger, trained, folder)

    source = trial_source(ledger, trial)
    is_whole = model is None and (source.get("confirmed") or not trial.open_ended)  # as `confirm` trained it
    if last_epoch := None if is_whole else trained.epochs_if_unfinished:
        log.info("Trial %d is unfinished, so its config stops where it did, at `last_epoch`.", trained.number)
    recipe = recipe_of(
        ledger, [Member(config=trial.config, seed=trained.seed, last_epoch=last_epoch)], source
    )
    return write_export(recipe, out, force, model, write_model)


def _with_weights(ledger: SweepLedger, chosen: Trial) -> Trial:
    """The trial itself, or else its config on another seed."""
    if chosen.role != "search":
        raise InputError(
            f"The rival {chosen.label} won, and has no weights here. Train it, or choose a --trial."
        )
    kept = [trial for trial in ledger.read_trials() if ledger.weights(trial).exists()]
    alike = [trial for trial in kept if trial.identity == chosen.identity]
    if not alike and ledger.definition.datasets == 1:
        raise InputError(
            f"Trial {chosen.number} has no weights. They are kept for the base and the best few "
            f"({', '.join(str(trial.number) for trial in kept) or 'here none'}). "
            "Export its config and train that."
        )
    return min(alike, key=lambda trial: trial.number != chosen.number, default=chosen)


def write_export(
    recipe: Recipe, out: Path | None, force: bool, model: Path | None, write_model: Callable[[Path], None]
) -> str:
    """Nothing is written unless both places are free."""
    text = recipe.as_yaml()
    if out is not None and not _needs_writing(out, recipe, text, force):
        out = None
    if model is not None:
        require_unused(model, "Choose another --model.")
        write_model(model)
    if out is not None:
        write_atomically(out, text)
    return text


def _needs_writing(out: Path, recipe: Recipe, text: str, force: bool) -> bool:
    """A file that holds this very export, however it is worded, is left as it is."""
    if out.is_dir():
        raise InputError(f"--out {out} is a folder. Name a file, such as best.yaml.")
    if force or not out.exists():
        return True
    with suppress(InputError):
        old = load_recipe(out)
        if old.configs == recipe.configs and _claims(old.source) == _claims(parse_yaml(text, "")["source"]):
            return False
    raise InputError(f"{out} already exists. Choose another --out, or add --force to replace it.")


def _claims(source: dict[str, Any]) -> list[Any]:
    """What a `source` says, apart from its wording."""
    confirmation = source.get("confirmation")
    figures = confirmation | {"verdict": ""} if isinstance(confirmation, dict) else None
    return [figures, *map(source.get, ["sweep", "trial", "treebank", "train_fraction", "seed", "dev_las"])]
