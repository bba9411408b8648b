"""The API for making a model: train one, or join several. Only training an ensemble needs Ray."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arcsweep._arguments import (
    Location,
    Locations,
    configs_of,
    name_or_path,
    optional_path,
    path,
    require_at_least,
    treebank_of,
)
from orchestration.results.model_card import describe_model
from orchestration.store.about import About
from parser.config.files import MAX_MEMBERS, load_configs
from parser.config.schema import Config, tags_read_by
from parser.data.preparation import CURRENT
from parser.errors import InputError
from parser.evaluation.history import Epoch
from parser.evaluation.objective import LAS
from parser.storage import locked, require_unused, write_atomically
from parser.text.training import copy_tokenizer, train_tokenizer

if TYPE_CHECKING:
    from parser.model.ensemble_folder import Joined
    from parser.training.continuing import Start


def train(
    config: Location | None = None,
    *,
    out: Location,
    treebank: Location | None = None,
    train: Locations | None = None,
    dev: Location | None = None,
    train_fraction: float = 1.0,
    vectors: Location | None = None,
    epochs: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    seed: int | None = None,
    device: str = "auto",
    threads: int = 1,
    resume: bool = False,
    tokenizer: bool = False,
    from_model: Location | None = None,
    partial: bool = False,
    extra_train: Locations | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Train a parser into the folder `out`, and return what `arcsweep train --json` prints.

    The config is `default` and the seed 0, unless given or stored in a model that is resumed.
    With `from_model`, training starts from that model's weights, and by default with its config.
    """
    from arcsweep._progress import training_progress
    from orchestration.store.members_ledger import begun_training
    from parser.data.corpus import Corpus
    from parser.devices import choose_device, cpu_threads
    from parser.model.description import preparation_in, read_description
    from parser.training.into_folder import IN_THE_WAY, is_started, train_into

    require_at_least(0, seed=seed)
    folder, start = path(out), None if from_model is None else _start(path(from_model), path(out), vectors)
    if resume and (begun := begun_training(folder)):
        given, stored_seed, preparation = begun.members, begun.seed, begun.preparation
    elif resume and is_started(folder):
        stored, description = read_description(folder)
        given, stored_seed, preparation = (
            [stored],
            description["training"]["seed"],
            preparation_in(description),
        )
    else:
        require_unused(folder, IN_THE_WAY)
        given, stored_seed, preparation = [start.config] if start else load_configs("default"), 0, CURRENT
    configs = configs_of(
        given if config is None else load_configs(name_or_path(config)),
        overrides,
        epochs,
        from_model if start and start.model.vectors else vectors,
    )
    if start and configs[1:]:
        raise InputError("--from trains a single model, and this config has `members`.")
    data = treebank_of(treebank, train, dev, None, train_fraction, partial, extra_train)

    def finished(result: dict[str, Any], corpus: Corpus) -> dict[str, Any]:
        if tokenizer:
            train_tokenizer(folder, *data.read_train_and_dev(corpus.lexicon.preparation))
        elif start:
            copy_tokenizer([start.folder], folder)
        return _described(result, configs, About.now([data]))

    seed, chosen = stored_seed if seed is None else seed, choose_device(device)
    with cpu_threads(threads):
        with training_progress(progress) as watcher:
            keep = max(config.keep_vectors for config in configs)
            corpus = (
                start.corpus(data) if start else Corpus.read(data, optional_path(vectors), keep, preparation)
            )
            if len(configs) == 1:
                history = train_into(folder, configs[0], corpus, seed, chosen, resume, watcher, start)
        if len(configs) == 1:
            return finished(_trained(str(folder), configs[0], history), corpus)

        from arcsweep._board import trials_progress
        from orchestration.drivers.members import train_members

        with trials_progress(progress) as on_change:
            joined, runs = train_members(folder, configs, corpus, seed, chosen, threads, resume, on_change)
    result = _joined(out, configs, joined)
    for member, run in zip(result["members"], runs, strict=True):
        member |= _trained(member["model"], run.config, run.history)
    return finished(result, corpus)


def _start(model: Path, out: Path, vectors: Location | None) -> "Start":
    from parser.training.continuing import Start

    if out.resolve().is_relative_to(model.resolve()):
        raise InputError(f"--from leaves {model} as it is. Choose another --out.")
    if vectors is not None:
        raise InputError("--from goes on with the vectors that the model has kept. Leave out --vectors.")
    return Start.load(model)


def _described(result: dict[str, Any], configs: list[Config], about: About) -> dict[str, Any]:
    describe_model(path(result["model"]), configs, about, {"dev": result["dev"]} if result["dev"] else {})
    return result


def _trained(model: str, config: Config, history: list[Epoch]) -> dict[str, Any]:
    best = LAS.best_epoch(history)
    tagged = best.tag_accuracy
    return {
        "model": model,
        "tags": config.tags,
        "best_epoch": best.epoch,
        "stopped_by": "epochs" if len(history) >= config.epochs else "patience",
        "dev": {"uas": best.uas, "las": best.las} | ({} if tagged is None else {"tag_accuracy": tagged}),
        "epochs": [epoch.model_dump() for epoch in history],
    }


def ensemble(
    models: Sequence[Location],
    *,
    out: Location,
    treebank: Location | None = None,
    dev: Location | None = None,
    device: str = "auto",
    threads: int = 1,
) -> dict[str, Any]:
    """Join models into one in the folder `out`, and return what `arcsweep ensemble --json` prints.

    Their weights are chosen on `dev`, on the treebank's, or else on the dev that they were trained with.
    """
    from orchestration.tracking.model_files import mlflow_files
    from parser.data.conllu.reading import read_trees
    from parser.devices import choose_device, cpu_threads
    from parser.model import ensemble_folder as ensembles
    from parser.model.description import preparation_in, read_description, single_models

    require_at_least(1, threads=threads)
    given = [models] if isinstance(models, str | PathLike) else models
    members = [member for model in given for member in single_models(path(model))]
    if not 2 <= len(members) <= MAX_MEMBERS:
        raise InputError(f"An ensemble has 2 to {MAX_MEMBERS} members, and not {len(members)}.")
    folder, configs = path(out), [read_description(member)[0] for member in members]
    require_unused(folder, "Choose another --out.")
    ensembles.require_joinable(members)
    trees = None if dev is None else read_trees(path(dev))
    if trees is None and treebank is not None:
        preparation = preparation_in(read_description(members[0])[1])  # which decides what is held out
        _, trees = treebank_of(treebank, None, None, None, 1.0).read_train_and_dev(preparation)
    with cpu_threads(threads):
        votes = ensembles.members_votes(members, trees, choose_device(device))
    with locked(folder):
        require_unused(folder, "Choose another --out.")
        ensembles.copy_members(members, folder)
        copy_tokenizer(list(map(path, given)), folder)
        for name, text in mlflow_files(configs).items():
            write_atomically(folder / name, text)
        result = _joined(out, configs, ensembles.join(folder, len(members), votes, {}))
        theirs = [about for model in given if (about := About.stored(path(model)))]
        names = list(dict.fromkeys(name for about in theirs for name in about.treebanks))
        return _described(result, configs, About.now([]).model_copy(update={"treebanks": names}))


def _joined(out: Location, configs: list[Config], joined: "Joined") -> dict[str, Any]:
    from parser.model.description import member_folder

    scores = joined.members_las
    return {
        "model": str(path(out)),
        "tags": tags_read_by(configs),
        "dev": None if joined.las is None else {"uas": joined.uas, "las": joined.las},
        "members": [
            {
                "model": str(member_folder(path(out), index)),
                "weight": weight,
                "dev_las": scores and scores[index],
            }
            for index, weight in enumerate(joined.weights)
        ],
    }
