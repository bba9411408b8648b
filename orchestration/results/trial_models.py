"""Models from the weights that a sweep has kept. The lexicon and the vectors come from its data."""

from contextlib import suppress
from pathlib import Path

import torch

from orchestration.results.model_card import describe_model
from orchestration.store.about import About
from orchestration.store.records import Run
from orchestration.store.sweep_data import load_corpora
from orchestration.store.sweep_ledger import DEFINITION, SweepLedger
from parser.config.files import changed
from parser.config.schema import Config
from parser.data.corpus import Corpus
from parser.decoding.dev import DevVotes
from parser.errors import InputError
from parser.model.description import WEIGHTS
from parser.model.dev_votes import save_dev_votes, votes_on
from parser.model.folder import load_weights, save_description
from parser.model.model import Model, untrained_model
from parser.model.size import trainable_parameters
from parser.storage import require_unused, write_atomically
from parser.text.training import copy_tokenizer


def trial_model(ledger: SweepLedger, trial: Run, corpus: Corpus) -> Model:
    with torch.random.fork_rng([]):
        model = untrained_model(changed(trial.config, {}, str(ledger.folder)), corpus)
    load_weights(model, ledger.weights(trial))
    return model


def count_parameters(trials: list[Run], corpus: Corpus) -> None:
    """Fill in each trial's size, unless its config needs a plugin that is not loaded."""
    for trial in trials:
        with suppress(InputError), torch.random.fork_rng([]):
            network = untrained_model(changed(trial.config, {}), corpus).network
            trial.parameters = trainable_parameters(network)


def require_one_dataset(ledger: SweepLedger) -> None:
    if ledger.definition.datasets > 1:
        raise InputError(
            f"{ledger.folder} has no model to give: each trial trained on several folds or treebanks. "
            "Export a config, and train that with `arcsweep train` or `arcsweep final`."
        )


def export_model(ledger: SweepLedger, chosen: Run, out: Path) -> None:
    """Write a model folder from the trial, or else from its config on another seed."""
    require_one_dataset(ledger)
    if chosen.role != "search":
        raise InputError(
            f"The rival {chosen.label} won, and has no weights here. Train it, or choose a --trial."
        )
    kept = [trial for trial in ledger.read_runs() if ledger.weights(trial).exists()]
    alike = sorted(
        (t for t in kept if t.identity == chosen.identity), key=lambda t: t.number != chosen.number
    )
    if not alike:
        raise InputError(
            f"Trial {chosen.number} has no weights. They are kept for the base and the best few "
            f"({', '.join(str(trial.number) for trial in kept) or 'here none'}). "
            "Export its config and train that."
        )
    require_unused(out, "Choose another --model.")
    [corpus] = load_corpora(ledger)
    save_dev_votes(trial_votes(ledger, alike[0], corpus), out)
    write_model(ledger, alike[0], corpus, out)
    best = alike[0].objective.best_epoch(alike[0].history)
    describe_from_sweep(ledger, out, [chosen.config], best.uas, best.las)


def describe_from_sweep(
    ledger: SweepLedger, out: Path, configs: list[Config], uas: float, las: float
) -> None:
    copy_tokenizer([ledger.folder], out)
    about = About.of(ledger.folder / DEFINITION, ledger.definition.names).anew()
    describe_model(out, configs, about, {"dev": {"uas": uas, "las": las}})


def trial_votes(ledger: SweepLedger, trial: Run, corpus: Corpus, prepared: bool = False) -> DevVotes:
    """With `prepared`, a frozen encoder's vectors are those that the trials on this machine have cached."""
    model = trial_model(ledger, trial, corpus)
    if prepared and (pretrained := model.network.encoder.embeddings.contextual):
        pretrained.prepare(corpus.sentences())
    return votes_on(model, corpus.dev)


def write_model(ledger: SweepLedger, trial: Run, corpus: Corpus, out: Path) -> None:
    write_atomically(out / WEIGHTS, ledger.weights(trial).read_bytes())
    save_description(
        trial_model(ledger, trial, corpus), out, {"seed": trial.seed, "checksums": corpus.checksums}
    )
