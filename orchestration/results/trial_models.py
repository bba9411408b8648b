"""Models from the weights that a sweep has kept. The lexicon and the vectors come from its data."""

from contextlib import suppress
from pathlib import Path

import torch

from orchestration.results.model_folder import write_model
from orchestration.store.about import About
from orchestration.store.records import Trial
from orchestration.store.sweep_data import load_datasets, load_gold
from orchestration.store.sweep_ledger import TEACHERS_SENTENCES, VECTORS, SweepLedger, data_folder
from parser.config.files import changed
from parser.data.dataset import Dataset
from parser.data.overlap import Seen
from parser.decoding.dev import DevVotes
from parser.errors import InputError
from parser.model.description import StoredModel, tokenizer_in
from parser.model.dev_votes import votes_on
from parser.model.folder import describe, load_weights
from parser.model.joining import Joined, join
from parser.model.model import Model, untrained_model
from parser.model.size import require_room, stored_bytes, trainable_parameters
from parser.storage import require_inside


def trial_model(ledger: SweepLedger, trial: Trial, dataset: Dataset) -> Model:
    with torch.random.fork_rng([]):
        model = untrained_model(changed(trial.config, {}, str(ledger.folder)), dataset.corpus)
    load_weights(model, ledger.weights(trial))
    return model


def _measure(trials: list[Trial], dataset: Dataset) -> None:
    """Fill in each trial's size, unless its config needs a plugin that is not loaded."""
    for trial in trials:
        with suppress(InputError), torch.random.fork_rng([]):
            require_room(trial.config, dataset.corpus.lexicon)
            model = untrained_model(changed(trial.config, {}), dataset.corpus)
            trial.parameters, trial.bytes = trainable_parameters(model.network), stored_bytes(model)


def with_sizes(ledger: SweepLedger, trials: list[Trial]) -> list[Trial]:
    if lacking := [trial for trial in trials if trial.bytes is None]:
        _measure(lacking, load_datasets(ledger)[0])
    return trials


def only_dataset(ledger: SweepLedger) -> Dataset:
    if ledger.definition.datasets > 1:
        raise InputError(
            f"{ledger.folder} has no model to give: each trial trained on several folds or treebanks. "
            "Export a config, and train that with `arcsweep train` or `arcsweep final`."
        )
    return load_datasets(ledger)[0]


def with_votes(ledger: SweepLedger, trial: Trial, dataset: Dataset) -> tuple[StoredModel, DevVotes]:
    """A frozen encoder's vectors are those that the trials on this machine have cached."""
    model = trial_model(ledger, trial, dataset)
    if pretrained := model.network.encoder.embeddings.contextual:
        pretrained.prepare(dataset.corpus.sentences())
    description = describe(model, dataset, trial.seed, trial.objective.metric, trial.epochs_if_unfinished)
    if taught := ledger.read(Seen, TEACHERS_SENTENCES):
        description = description.model_copy(update={"seen": Seen.joined([description.seen, taught])})
    files = (
        require_inside(ledger.folder, own)
        for own in (ledger.weights(trial), ledger.folder / data_folder(0) / VECTORS)
    )
    return StoredModel(description, *files), votes_on(model, dataset.dev)


def write_trials(ledger: SweepLedger, members: list[StoredModel], joined: Joined, out: Path) -> None:
    about, [dev] = About.now([ledger.definition.data]), load_gold(ledger, "dev")
    write_model(out, members, joined, tokenizer_in(ledger.folder), about, dev)


def export_model(ledger: SweepLedger, trial: Trial, out: Path) -> None:
    stored, votes = with_votes(ledger, trial, only_dataset(ledger))
    write_trials(ledger, [stored], join([votes]), out)
