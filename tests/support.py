import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import torch
import yaml

from orchestration.store.sweep_data import load_datasets
from orchestration.store.sweep_ledger import SweepLedger
from orchestration.store.workspace import database_uri
from parser.config.files import changed, load_config
from parser.data.conllu.reading import read_trees, sentences_of
from parser.data.conllu.sentences import format_sentences
from parser.data.corpus import Corpus
from parser.evaluation.history import Epoch, scored_epochs
from parser.model.description import ModelFolder
from parser.model.folder import load_model
from parser.training.trainer import Trainer
from search_spaces.files import load_plan

ROOT = Path(__file__).parents[1]
INPUTS = ROOT / "tests" / "inputs"
PLUGIN = ROOT / "tests" / "plugin.py"
PROGRAM = [sys.executable, "-m", "arcsweep"]
IN_PROCESS = {"ARCSWEEP_EXECUTOR": "in-process"}

TINY = {
    "word_dim": 16,
    "affix_dim": 8,
    "shape_dim": 4,
    "lstm_dim": 16,
    "mlp_layers": [24],
    "arc_dim": 24,
    "relation_dim": 12,
    "scoring_dim": 8,
    "position_dim": 6,
    "transformer_dim": 20,
    "feed_forward_dim": 24,
    "pre_mlp_dim": 16,
    "post_mlp_dim": 16,
    "self_attention_dim": 12,
    "tagger_word_dim": 8,
    "tagger_dim": 16,
    "tagger_epochs": 3,
    "tagger_folds": 2,
    "lr": 0.01,
    "warmup_batches": 5,
    "batch_words": 150,
}
NO_NOISE = {f"{part}_dropout": 0 for part in ("token", "affix", "embedding", "lstm", "encoder", "mlp")} | {
    "unknown_alpha": 0
}
# For tests of sweeps, in which an epoch should take next to no time
SPEEDY = {**TINY, "base": "basic", "lstm_layers": 1, "patience": None}
OPEN_ENDED = SPEEDY | {"schedule": "inverse-sqrt", "averaging": 2}


def set_tiny(**changes):
    return [part for key, value in (TINY | changes).items() for part in ("--set", f"{key}={value}")]


SET_TINY = set_tiny()


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    def refused(self, *phrases):
        assert self.code == 2, self
        assert "Traceback" not in self.err
        for phrase in phrases:
            assert phrase in self.err
        return True


def corpus_of(*sentences):
    """Each word is written form/head/deprel, and then perhaps /feats and /xpos."""
    trees = []
    for sentence in sentences:
        words = [[*word.split("/"), "_", "_"][:5] for word in sentence.split()]
        rows = [f"{n}\t{w[0]}\t_\tX\t{w[4]}\t{w[3]}\t_\t_\t_\t_" for n, w in enumerate(words, 1)]
        [tree] = sentences_of(rows, "test")
        trees.append(tree.annotated({"HEAD": [int(w[1]) for w in words], "DEPREL": [w[2] for w in words]}))
    return Corpus.build(trees, trees)


def with_morphology(treebank, out):
    """A copy with lemmas, XPOS, FEATS, a multiword token and no space before a full stop, made by rule."""
    out.mkdir()
    for file in treebank.iterdir():
        blocks = []
        for tree in read_trees(file):
            rows = []
            for n, (form, tag) in enumerate(zip(tree.forms, tree.tags, strict=True), 1):
                following, is_verb = "".join(tree.forms[n : n + 1]), tag == "VERB"
                if (form, following) == ("with", "the"):
                    rows.append(f"{n}-{n + 1}\twiththe" + "\t_" * 8)
                lemma = form.lower().removesuffix("ed" * is_verb)
                cells = [n, form, lemma, tag, "_" if tag == "ADV" else tag[0], "Person=3" if is_verb else "_"]
                cells += [
                    tree.heads[n - 1],
                    tree.deprels[n - 1],
                    "_",
                    "SpaceAfter=No" if following == "." else "_",
                ]
                rows.append("\t".join(map(str, cells)))
            blocks.append("\n".join(rows) + "\n\n")
        (out / file.name).write_text("".join(blocks))
    return out


def split_of(treebank, split):
    return next(treebank.glob(f"*-ud-{split}.conllu"))


def write_trees(path, *parts):
    """Each part is a file, or a list of sentences."""
    trees = [tree for part in parts for tree in (read_trees(part) if isinstance(part, Path) else part)]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(format_sentences(trees), encoding="utf-8")
    return Path(path)


def weights_of(model):
    """Of a model folder, or of each of its members."""
    return [member.weights.read_bytes() for member in ModelFolder.read(Path(model)).members]


def write_config(path, options):
    path.write_text(yaml.safe_dump(options), encoding="utf-8")
    return path


def write_space(folder, parameters="{lr: {low: 0.005, high: 0.02}}", **more):
    """A space over a tiny base, whose finite schedule keeps every trial from being paused."""
    space = {"parameters": yaml.safe_load(parameters), "base": SPEEDY} | more
    (folder / "space.yaml").write_text(yaml.safe_dump(space), encoding="utf-8")
    return folder / "space.yaml"


def plan_of(folder, text, **options):
    """From `basic`, which no release tunes, unless the text names a base."""
    (folder / "space.yaml").write_text(text, encoding="utf-8")
    base = None if "base:" in text else "basic"
    return load_plan(folder / "space.yaml", base, {}, with_vectors=False, **options)


def trials_of(sweep):
    return SweepLedger(sweep).read_trials() if sweep.exists() else []


def epochs_of(sweep):
    return sum(len(trial.history) for trial in trials_of(sweep))


def assert_mlflow_agrees(client, runs, sweep):
    """One run for each trial, ended as it did, with every epoch once and with its artifacts."""
    trials = trials_of(sweep)
    assert sorted(trial.mlflow_run_id for trial in trials) == sorted(runs)
    for trial in trials:
        status = {"complete": "FINISHED", "paused": "SCHEDULED", "failed": "FAILED"}[trial.state]
        assert runs[trial.mlflow_run_id].info.status == status
        for metric, key, epochs in [
            ("loss", "loss", trial.history),
            ("dev_las", "las", scored_epochs(trial.history)),
        ]:
            logged = [(m.step, m.value) for m in client.get_metric_history(trial.mlflow_run_id, metric)]
            assert sorted(logged) == [(epoch.epoch, getattr(epoch, key)) for epoch in epochs]
        assert "config.yaml" in [file.path for file in client.list_artifacts(trial.mlflow_run_id)]


def assert_as_if_unbroken(sweep, trial):
    """The trial's losses, scores and predictions are those of one uninterrupted run."""
    ledger = SweepLedger(sweep)
    trainer = Trainer(trial.config, load_datasets(ledger)[0].corpus, trial.seed, torch.device("cpu"))
    parses = [trainer.run_epoch() for _ in trial.history]
    assert [(e.loss, e.las) for e in trial.history] == [(e.loss, e.las) for e in trainer.history]
    best = format_sentences(parses[trial.objective.best_epoch(trainer.history).epoch - 1])
    assert ledger.predictions(trial.model_copy(update={"cut": None})).read_text(encoding="utf-8") == best


@contextmanager
def started(*arguments, program=PROGRAM, **options):
    """The program in the background. Whatever is left of its process group is ended afterwards."""
    with subprocess.Popen([*program, *map(str, arguments)], start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def tiny_config(**changes):
    return changed(load_config("basic"), {**TINY, "vectors": "none", **changes})


def tiny_trainer(corpus, seed=0, device="cpu", **changes):
    return Trainer(tiny_config(**changes), corpus, seed, torch.device(device))


def run(*arguments, program=PROGRAM, **options):
    """The program in a process of its own."""
    done = subprocess.run([*program, *map(str, arguments)], capture_output=True, timeout=400, **options)
    return Result(done.returncode, done.stdout.decode(), done.stderr.decode())


def wait_until(condition, process):
    deadline = time.monotonic() + 200
    while not condition():
        assert process.poll() is None, "the process ended too early"
        assert time.monotonic() < deadline
        time.sleep(0.05)


def mlflow_runs(workspace, experiment, server=None):
    """A client of the workspace's store, and the experiment's runs by id."""
    from mlflow import MlflowClient
    from mlflow.tracking._tracking_service.utils import _artifact_repos_cache

    _artifact_repos_cache.clear()  # as in a new process, since a run's id may be in two workspaces
    client = MlflowClient(server or database_uri(workspace))
    runs = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
    return client, {run.info.run_id: run for run in runs}


@contextmanager
def serving_ui(workspace):
    command = [*PROGRAM, "ui", workspace, "--port", str(free_port()), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 130


def epoch_with(**fields):
    return Epoch(
        **dict.fromkeys(Epoch.model_fields, 1)
        | {"attention": {}, "other_scores": {}, "warming_up": False, "skipped_dev": False}
        | fields
    )


def model_in(folder):
    return load_model(ModelFolder.read(Path(folder)).members[0], torch.device("cpu"))


def transition_head(model):
    return model.network.heads["transition"]


def first_states(model, sentences):
    """The scorer and the states from which the sentences are parsed."""
    return transition_head(model).start(model.encode(sentences))


WITHOUT = """
import sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split(",")))  # importing any of these now fails
from arcsweep.cli import main
main()
"""


def without(*modules):
    return [sys.executable, "-c", WITHOUT, ",".join(modules)]
