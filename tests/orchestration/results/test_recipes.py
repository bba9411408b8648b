"""`best.yaml` holds all that made a model, and going on with `auto` replaces only our own files."""

import shlex
import shutil
from itertools import count
from pathlib import Path

import mlflow.pyfunc
import pytest
import torch

import arcsweep
from arcsweep.cli.auto_summary import of_auto
from orchestration.drivers.launch import launch
from orchestration.execution.executor import Executor
from orchestration.execution.worker import Worker
from orchestration.store.creation import draft_sweep
from orchestration.store.sweep_ledger import SweepLedger
from parser.data.description import Data
from parser.decoding.selection import Selection
from parser.model import joining
from parser.model.description import ModelFolder
from parser.model.model import Model
from parser.training.recipe import load_recipe
from search_spaces.files import load_plan
from tests.support import INPUTS, SPEEDY, split_of, weights_of, write_config, write_space

pytestmark = pytest.mark.usefixtures("without_ray")
AGAIN = ["auto", "--name", "s", "--time-budget", "0.001s"]
RESULT = Path("runs/s/result")


@pytest.fixture(scope="module")
def searched(tmp_path_factory, demo, other):
    """An `auto` on every kind of data. Its trials are seeds 1 to 4, and only the first is complete."""
    folder = tmp_path_factory.mktemp("searched")
    (folder / "vectors").write_text("the 0.1 0.2\na 0.3 0.1\n")
    space = write_space(
        folder, "{lr: [0.01]}", strategy="grid", seeds=4, keep_weights="all", set={"head_loss": 1}
    )
    plan = load_plan(space, None, {"epochs": 6}, with_vectors=True)
    data = Data(
        treebank=demo, train_fraction=0.2, vectors=folder / "vectors", extra_train=split_of(other, "train")
    )
    ledger = draft_sweep(plan, [data], command="auto", workspace=folder / "runs", name="s", seed=1).create()
    launch(ledger, UntilTheLastEpoch(), lambda *_: None)
    return folder


class UntilTheLastEpoch(Executor):
    def train(self, source, corpora, deadline):
        while source.has_work and (job := source.next_job()):
            worker = Worker(job, corpora, torch.device("cpu"), source.stored_for(job))
            while source.receive(job, result := worker.next_epoch()):
                if job.trial and len(result.history) == 5:
                    break


@pytest.fixture(scope="module")
def joined(searched):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(searched)
        patch.setenv("ARCSWEEP_EXECUTOR", "in-process")
        patch.setattr(joining, "select", lambda *_: Selection({0: 0.25, 2: 0.25, 3: 0.5}, 0.0))  # on any CPU
        result = arcsweep.auto(name="s", time_budget=0.001)
    assert result["members"][1:] and result["unfinished"]
    return result


@pytest.fixture
def auto(searched, joined, cli, tmp_path):
    shutil.copytree(searched / "runs", tmp_path / "runs")
    return joined


def test_train_repeats_the_model_of_auto_bit_for_bit(auto, cli):
    again = cli("train", auto["config"], "--out", "m", "--json").json
    assert [member["weight"] for member in again["members"]] == auto["weights"]
    files = [
        p.relative_to(auto["model"])
        for p in Path(auto["model"]).rglob("*")
        if p.suffix in (".safetensors", ".json")
    ]
    files.remove(Path("about.json"))
    assert len(files) > 8 and all(
        Path("m", f).read_bytes() == Path(auto["model"], f).read_bytes() for f in files
    )


def test_the_printed_final_command_repeats_the_recipe_on_fresh_seeds(auto, cli):
    [command] = [
        line.partition("seeds: ")[2] for line in of_auto(auto).splitlines() if "arcsweep final" in line
    ]
    assert "--vectors" in command and "--train-fraction 0.2" in command and "--extra-train" in command
    scored = cli(*shlex.split(command)[1:], "--seeds", 1)
    assert "weighs its members" in scored.out and "not that of the search" not in scored.err
    model = ModelFolder.read(Path("final/seed-1/model"))
    assert model.weights == auto["weights"] and not set(weights_of(model.path)) & set(
        weights_of(auto["model"])
    )
    assert model.members[-1].description.training.last_epoch == 5
    assert cli("report", "final", "--tables", "t").code == 0
    assert "on demo: Training used 20% of train. Training also used other." in Path("t/method.md").read_text()


def test_final_passes_over_the_seeds_of_the_search(auto, cli):
    assert cli("export", "runs/s", "--out", "one.yaml", "--model", "exported").code == 0
    Path("mine.yaml").write_text("base: one.yaml\nepochs: 1\n")
    for config in ("one.yaml", "mine.yaml"):
        runs = cli("final", config, "--out", config[:3], "--seeds", 1, "--json").json["runs"]
        assert [run["seed"] for run in runs] == [5]
    assert cli("train", "one.yaml", "--out", "m").code == 0 and weights_of("m") == weights_of("exported")


def test_other_options_or_data_have_their_weights_and_epochs_chosen_anew(auto, cli, small):
    text = Path(auto["config"]).read_text()
    Path("edited.yaml").write_text(text.replace("epochs: 6", "epochs: 7"))
    original, edited = load_recipe(auto["config"]), load_recipe("edited.yaml")
    assert original.weights and original.members[-1].last_epoch
    assert edited.weights is None and edited.members[-1].last_epoch is None and edited.seeds == original.seeds
    done = cli("train", auto["config"], "--train-fraction", 0.02, "--out", "m", "--json")
    assert "not that of the search, in its train" in done.err and len(done.json["members"][-1]["epochs"]) == 6
    Path("stale.yaml").write_text(text.replace(original.data.checksums["dev"], "changed"))
    assert cli("train", "stale.yaml", "--out", "n").refused("not as the recipe has it, in its dev")


def test_epochs_are_chosen_by_the_metric_of_the_search(cli, small, tmp_path, monkeypatch):
    scores, epochs = Model.scores, count()
    monkeypatch.setattr(
        Model, "scores", lambda *given: scores(*given) | {"uas": 100 / (1 + next(epochs) % 4)}
    )
    sweep = [
        "sweep",
        write_space(tmp_path),
        "--treebank",
        small,
        "--metric",
        "uas",
        "--epochs",
        4,
        "--trials",
        1,
    ]
    curves = cli(*sweep, "--name", "s", "--json").json["curves"]
    assert curves[-1]["las"] > curves[0]["las"] and cli("export", "runs/s", "--out", "best.yaml").code == 0
    assert cli("train", "best.yaml", "--out", "m", "--json").json["best_epoch"] == 1
    [run] = cli("final", "best.yaml", "--out", "f", "--seeds", 1, "--json").json["runs"]
    assert run["best_epoch"] == 1
    assert ModelFolder.read(Path(run["model"])).members[0].description.training.metric == "uas"


def test_the_ledger_says_which_stages_of_auto_are_done(auto, cli):
    status = cli("status", "runs/s", "--json").json
    assert status["command"] == "auto" and [stage["name"] for stage in status["stages"]] == [
        "prepare",
        "search",
        "join",
    ]
    assert status["stages"][-1]["result"] == auto
    assert "done: prepare, search." in cli("resume", "runs/s").out
    assert cli(*AGAIN).code == 0 and "done: prepare, search, join." in cli("status", "runs/s").out


def test_going_on_keeps_what_the_user_has_added_or_edited(auto, cli):
    mine = {RESULT / "model/notes.txt": "notes", RESULT / "model/members/0/mine/notes.txt": "more"}
    mine |= {RESULT / name: (RESULT / name).read_text() + "# mine\n" for name in ("best.yaml", "report.html")}
    for path, text in mine.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    assert cli("resume", "runs/s").code == 0
    for _ in range(2):
        again = cli(*AGAIN, "--json").json
        assert [Path(again[key]).name for key in ("model", "config", "report")] == [
            "model",
            "best-2.yaml",
            "report-2.html",
        ]
    assert again["unfinished"] == [] and "last_epoch" not in Path(again["config"]).read_text()
    assert len(ModelFolder.read(RESULT / "model").members) == len(again["members"])

    mine[RESULT / "model/README.md"] = "My own card"
    (RESULT / "model/README.md").write_text("My own card")
    assert cli(*AGAIN, "--json").json["model"] == str(RESULT / "model-2")
    assert {path: path.read_text() for path in mine} == mine


def test_a_report_replaces_only_its_own_unchanged_page_and_tables(auto, cli, small, tmp_path):
    report = ["report", "runs/s", "--tables", "t"]
    assert cli(*report).code == cli(*report).code == 0
    before = {path: path.read_bytes() for path in [Path("report.html"), *Path("t").iterdir()]}
    assert (
        cli(
            "sweep", write_space(tmp_path), "--treebank", small, "--trials", 1, "--epochs", 1, "--name", "o"
        ).code
        == 0
    )
    assert cli("report", "runs/o", "--out", "report.html").refused("is not this sweep's report")
    assert cli("report", "runs/o").out == "Wrote report-2.html\n"
    assert cli("report", "runs/o", "--out", "o.html", "--tables", "t").refused("not this report's tables")
    assert {path: path.read_bytes() for path in before} == before
    Path("report.html").write_bytes(before[Path("report.html")].replace(b"<h1>", b"<h1>Mine: "))
    assert cli(*report, "--out", "report.html").refused("as arcsweep wrote it")


def test_every_model_folder_loads_in_mlflow(auto, cli, tiny, small):
    members = write_config(
        Path("members.yaml"), SPEEDY | {"epochs": 1, "members": [{}, {"decoder": "graph"}]}
    )
    for command in [
        ["train", tiny, "--treebank", small, "--out", "single"],
        ["train", members, "--treebank", small, "--out", "members"],
        ["train", "--from", "single", "--treebank", small, "--out", "further"],
        ["ensemble", "single", "further", "--out", "joined"],
        ["export", "runs/s", "--model", "trial"],
        ["export", "runs/s", "--ensemble", "--model", "trials"],
        ["final", tiny, "--treebank", small, "--seeds", 1, "--out", "final"],
    ]:
        assert cli(*command).code == 0
    folders, dev = [path.parent for path in Path().rglob("model.json")], split_of(small, "dev")
    assert {"single", "members", "further", "joined", "trial", "trials", "final", "runs"} == {
        f.parts[0] for f in folders
    }
    for folder in folders:
        assert mlflow.pyfunc.load_model(str(folder)).predict(dev.read_text()) == cli("parse", folder, dev).out
        assert (folder / "README.md").exists() or folder.parent.name == "members"


def test_sweep_and_auto_take_unfinished_annotation(cli, tmp_path):
    data = ["--train", INPUTS / "kinds/some-sentences-unannotated-train.conllu", "--partial"]
    assert (
        cli("sweep", write_space(tmp_path), *data, "--trials", 1, "--epochs", 1, "--json").json["best"] == 0
    )
    assert cli("auto", *data, "--pretrained", "none", "--name", "s", "--time-budget", "0.001s").refused(
        "before training began"
    )
    assert SweepLedger(Path("runs/s")).definition.data.partial
