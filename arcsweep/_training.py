"""The API for making a model: train one, or join several. Only training an ensemble needs Ray."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from arcsweep._arguments import (
    DataFlags,
    Location,
    Locations,
    changes_of,
    data_of,
    name_or_path,
    path,
    require_at_least,
    several,
)
from arcsweep._recipes import with_dataset
from orchestration.execution.resources import Resources
from orchestration.store.about import About
from orchestration.store.members_ledger import TEACHING, TRAINING
from parser.config.files import MAX_MEMBERS
from parser.config.schema import Config, tags_read_by
from parser.data.conllu.reading import read_trees
from parser.data.conllu.sentences import Sentence
from parser.data.dataset import read_train_and_dev
from parser.data.description import DataRecord
from parser.data.overlap import Seen
from parser.errors import InputError
from parser.evaluation.history import Epoch
from parser.evaluation.objective import Objective, most_epochs
from parser.model.description import DESCRIPTION, ModelFolder, member_folder, tokenizer_in
from parser.records import read_record
from parser.storage import require_unused
from parser.training.recipe import Recipe, load_recipe
from reports.text import labelled_note, overlap_notes

if TYPE_CHECKING:
    from parser.model.joining import Joined
    from parser.training.continuing import Start


def train(
    config: Location | None = None,
    *,
    out: Location,
    epochs: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    seed: int | None = None,
    device: str = "auto",
    threads: int = 1,
    resume: bool = False,
    tokenizer: bool = False,
    from_model: Location | None = None,
    progress: bool = False,
    **flags: Unpack[DataFlags],
) -> dict[str, Any]:
    """Train a parser into the folder `out`, and return what `arcsweep train --json` prints.

    The config is `default` and the seed 0, unless given, or stored in a recipe or a model that is resumed.
    With `from_model`, training starts from that model's weights, and by default with its config.
    """
    from parser.devices import choose_device, cpu_threads
    from parser.model.size import require_disk, require_room
    from parser.training.into_folder import IN_THE_WAY

    require_at_least(0, seed=seed)
    folder, chosen = path(out), choose_device(device)
    start = None if from_model is None else _start(path(from_model), folder, flags)
    if not (begun := _begun(folder) if resume else None):
        require_unused(folder, IN_THE_WAY)
    if config is None:
        recipe = begun or (start.recipe if start else load_recipe("default"))
    else:
        recipe = load_recipe(name_or_path(config))
    data, changes = data_of(flags, recipe.data), changes_of(overrides, epochs)
    recipe, dataset = with_dataset(recipe, changes, data, flags, begun, start.parent if start else None)
    recipe = recipe if seed is None else recipe.on_seed(seed)
    recipe = recipe.model_copy(update={"tokenizer": tokenizer or recipe.tokenizer})
    if recipe.teacher:
        from arcsweep._board import trials_progress
        from orchestration.drivers.teaching import taught

        resources, teacher = Resources(None, threads, 0 if chosen.type == "cpu" else "auto"), recipe.teacher
        with trials_progress(progress) as on_change:
            dataset = taught(
                teacher, teacher.recipe(recipe.metric), dataset, folder, chosen, resources, on_change
            )
    elif begun and begun.data and begun.data.teacher:
        raise InputError(f"{folder} learns from a teacher. To resume it, name the config that it began with.")
    if begun:
        may_change = ["seed"] * (seed is None) + ["epochs", "patience"] * (len(recipe.members) == 1)
        recipe = recipe.resuming(begun, folder, may_change)
    if start and recipe.members[1:]:
        raise InputError("--from trains a single model, and this config has `members`.")
    for own in recipe.configs:
        dataset.require_usable(own)
        require_room(own, dataset.corpus.lexicon)
    require_disk(recipe.configs, dataset.corpus.lexicon, folder)

    with cpu_threads(threads):
        if recipe.members[1:]:
            from arcsweep._board import trials_progress
            from orchestration.drivers.members import train_members

            with trials_progress(progress) as on_change:
                joined, histories = train_members(
                    folder, recipe, dataset, chosen, threads, bool(begun), on_change
                )
            result = _joined(folder, recipe.configs, joined)
            for member, own, history in zip(result["members"], recipe.configs, histories, strict=True):
                member |= _trained(member["model"], own, history, recipe.objective)
        else:
            from arcsweep._progress import training_progress
            from orchestration.drivers.single import train_single

            with training_progress(progress) as watcher:
                history = train_single(folder, recipe, dataset, start, chosen, bool(begun), watcher)
            result = _trained(str(folder), recipe.configs[0], history, recipe.objective)
    shutil.rmtree(folder / TEACHING, ignore_errors=True)  # a model's folder holds no sentences
    return result | _overlap([dataset.record], dataset.record.unscored)


def _begun(folder: Path) -> Recipe | None:
    if (folder / TRAINING).exists():
        return read_record(Recipe, folder / TRAINING)
    if not (folder / DESCRIPTION).exists():
        return None
    if (model := ModelFolder.read(folder)).weights:
        raise InputError(f"{folder} holds an ensemble that `train` did not make, so it cannot be resumed.")
    return Recipe.of_model(model.members[0].description)


def _start(model: Path, out: Path, flags: Mapping[str, Any]) -> "Start":
    from parser.training.continuing import Start

    if out.resolve().is_relative_to(model.resolve()):
        raise InputError(f"--from leaves {model} as it is. Choose another --out.")
    for flag in filter(flags.get, ["vectors", "text"]):
        raise InputError(f"--from goes on with the vectors that the model has kept. Leave out --{flag}.")
    return Start.load(model)


def _trained(model: str, config: Config, history: list[Epoch], objective: Objective) -> dict[str, Any]:
    best = objective.best_epoch(history)
    names = ["uas", "las", objective.metric] + ["tag_accuracy"] * (best.tag_accuracy is not None)
    by_patience = len(history) < most_epochs(config) and objective.is_finished(history, config)
    return {
        "model": model,
        "tags": config.tags,
        "best_epoch": best.epoch,
        "stopped_by": "patience" if by_patience else "epochs",
        "dev": {name: best.score(name) for name in names},
        "epochs": [epoch.as_shown() for epoch in history],
    }


def ensemble(
    models: Locations,
    *,
    out: Location,
    treebank: Location | None = None,
    dev: Location | None = None,
    device: str = "auto",
    threads: int = 1,
) -> dict[str, Any]:
    """Join models into one in the folder `out`, and return what `arcsweep ensemble --json` prints.

    Their weights are chosen on `dev`, on the treebank's, or else on the dev that they were trained with.
    A single model is copied, with its confidence calibrated on that dev.
    """
    from orchestration.results.model_folder import write_model
    from parser.devices import choose_device, cpu_threads
    from parser.model.dev_votes import votes_on
    from parser.model.folder import load_model
    from parser.model.joining import join, own_votes, require_one_scheme

    require_at_least(1, threads=threads)
    given = [ModelFolder.read(path(model)).to_copy_from() for model in several(models)]
    members, has_dev = [member for model in given for member in model.members], bool(dev or treebank)
    if not 2 - has_dev <= len(members) <= MAX_MEMBERS:
        raise InputError(f"An ensemble has 2 to {MAX_MEMBERS} members, and not {len(members)}.")
    require_unused(path(out), "Choose another --out.")
    require_one_scheme(members)
    records, unscored = [member.description.training.data for member in members], 0
    trees: list[Sentence] = []
    if has_dev:
        seen = Seen.joined([member.description.seen for member in members])
        if dev:
            unscored = len(whole := read_trees(path(dev))) - len(trees := seen.scorable(whole))
        else:
            _, trees, unscored = read_train_and_dev(data_of({"treebank": treebank}), seen)
        with cpu_threads(threads):
            votes = [votes_on(load_model(member, choose_device(device)), trees) for member in members]
    else:
        votes = own_votes(members)
    joined, overlap = join(votes), _overlap(records, unscored)
    names = [name for model in given for name in (About.stored(model.path) or About.now([])).treebanks]
    notes = [labelled_note(own.teacher, own.words["labelled"]) for own in records if own.teacher]
    about = About.now([]).model_copy(
        update={
            "treebanks": list(dict.fromkeys(names)),
            "notes": overlap_notes(**overlap) + list(dict.fromkeys(notes)),
        }
    )
    tokenizer = next(filter(None, (tokenizer_in(model.path) for model in given)), None)
    write_model(path(out), members, joined, tokenizer, about, trees)
    return _joined(path(out), [member.description.config for member in members], joined) | overlap


def _overlap(records: Sequence[DataRecord], unscored: int) -> dict[str, Any]:
    return {
        "overlap": max(record.overlap for record in records),
        "keep_overlap": any(record.keep_overlap for record in records),
        "unscored": unscored,
    }


def _joined(out: Path, configs: list[Config], joined: "Joined") -> dict[str, Any]:
    from parser.decoding.dev import attachment_score

    return {
        "model": str(out),
        "tags": tags_read_by(configs),
        "dev": {"uas": joined.uas, "las": joined.las},
        "members": [
            {
                "model": str(member_folder(out, index) if configs[1:] else out),
                "weight": weight,
                "dev_las": attachment_score(votes),
            }
            for index, (weight, votes) in enumerate(zip(joined.weights, joined.votes, strict=True))
        ],
    }
