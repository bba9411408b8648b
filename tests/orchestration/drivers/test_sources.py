"""Plain text and encoders, through `train`, `auto`, `distill` and `final`. One tokeniser serves them all."""

import gzip
import io
import json
import math
import os
import shutil
import socket
from dataclasses import replace
from pathlib import Path

import pytest
from huggingface_hub import constants
from rich.console import Console

import arcsweep
from arcsweep._board import Board
from arcsweep.cli.auto_summary import of_auto
from orchestration.drivers import auto as auto_driver
from orchestration.drivers import search
from orchestration.drivers.students import Limits, student_for
from orchestration.drivers.teaching import Teaching
from orchestration.execution.worker import Worker
from orchestration.results.source_gains import SourceGain, advice
from orchestration.results.trial_ensemble import TrialEnsemble
from orchestration.store import encoders
from orchestration.store.encoders import DEFAULT, LARGE, Encoders
from orchestration.store.sweep_ledger import SweepLedger
from parser.data.conllu.reading import read_trees
from parser.data.conllu.tokens import raw_text
from parser.data.description import Data
from parser.encoder.pretrained import hub
from parser.model.description import ModelFolder
from parser.text.sampling import read_sources
from parser.training import labelling
from parser.training.recipe import load_recipe
from tests.parser.encoder.test_pretrained import bert  # noqa: F401
from tests.support import SET_TINY, TINY, mlflow_runs, set_tiny, split_of, trials_of, weights_of

pytestmark = pytest.mark.usefixtures("without_ray")
FOREIGN = "Это предложение написано на другом языке, и оно довольно длинное.\n\n| 12 | 13.5 | 14 | 15 |\n\n"
FEW_EPOCHS = TINY | {"epochs": 3}


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("ARCSWEEP_EXECUTOR", "in-process")
        patch.setattr("orchestration.drivers.curves.cpu_seconds", lambda _: 1)  # tiny epochs are all noise
        patch.setattr(labelling, "CHUNK_SENTENCES", 100)
        patch.setattr("orchestration.drivers.teaching.CHUNK_SENTENCES", 100)
        yield


@pytest.fixture(scope="module")
def text(tmp_path_factory, demo, small):
    """It has all of dev and test too."""
    trees = read_trees(split_of(demo, "train"))[60:400]
    trees += [tree for split in ("dev", "test") for tree in read_trees(split_of(small, split))]
    file = tmp_path_factory.mktemp("text") / "stories.txt"
    file.write_text("".join(f"{raw_text(trees[i : i + 4])}\n\n" for i in range(0, len(trees), 4)))
    return file


def begin_only(count, patch):
    """So many trials fill any time."""
    patch.setattr(search.Search, "can_begin", lambda self: len(self.trials) < (self.total or count))


def wordings(sentences):
    return {" ".join(words) for words in sentences}


def forms_in(treebank, split):
    return wordings(tree.forms for tree in read_trees(split_of(treebank, split)))


def test_the_sample_is_the_same_however_the_text_is_stored_and_whatever_else_it_holds(small, text, tmp_path):
    clean = read_sources(Data(treebank=small, text=text), 1000)
    paragraphs = text.read_text().split("\n\n")
    (folder := tmp_path / "parts" / "inner").mkdir(parents=True)
    (folder / "a.txt.gz").write_bytes(gzip.compress("\n\n".join(paragraphs[40:]).encode()))
    (folder.parent / "b.txt").write_text(
        "\ufeff" + FOREIGN * 30 + "\n\n".join(paragraphs[:60]), newline="\r\n"
    )
    (folder.parent / ".DS_Store").write_bytes(b"\0\xff")
    stored = read_sources(Data(treebank=small, text=folder.parent), 1000)
    assert stored.record.checksums == clean.record.checksums and len(clean.text) > 100
    assert (stored.vectors.table == clean.vectors.table).all() and "the" in clean.vectors.keys
    part = read_sources(Data(treebank=small, text=text, text_words=1000), 1000).text
    assert 300 < part.words < 1100 and part.lines[:20] == clean.text.lines[:20]


def test_scored_sentences_are_left_out_of_the_text(small, text):
    data, test = Data(treebank=small, text=text), read_trees(split_of(small, "test"))
    dataset, kept = read_sources(data, 1000), read_sources(data.changed({"keep_overlap": True}), 1000)
    assert wordings(kept.text) & forms_in(small, "dev") and not wordings(dataset.text) & forms_in(
        small, "dev"
    )
    assert dataset.record.overlap >= 25 and wordings(dataset.text) & forms_in(small, "test")
    final = dataset.for_test(test)
    assert (
        not wordings(final.text) & forms_in(small, "test") and final.vectors.sha256 != dataset.vectors.sha256
    )
    assert not wordings(read_sources(data, 1000, scores_train=True).text) & forms_in(small, "train")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("été sûr\n".encode("latin-1") * 5, "line 1: not UTF-8"),
        (b"1\tA\t_\tX\t_\t_\t0\troot\t_\t_\n", "--extra-train"),
    ],
)
def test_a_file_that_is_no_plain_text_is_refused(cli, small, content, said):
    Path("t.txt").write_bytes(content)
    assert cli("train", "--treebank", small, "--text", "t.txt", "--out", "m").refused(said)
    assert cli("train", "--treebank", small, "--text", "none.txt", "--out", "m").refused("none.txt")


def test_train_keeps_the_vectors_beside_any_from_a_file(cli, small, text):
    Path("v.vec").write_text("The 0.1 0.2\nzebra 0.3 0.1\n")
    assert (
        cli(
            "train",
            "--treebank",
            small,
            "--text",
            text,
            "--vectors",
            "v.vec",
            "--out",
            "m",
            "--epochs",
            1,
            *SET_TINY,
        ).code
        == 0
    )
    vectors = arcsweep.load("m")._model.vectors
    row = dict(zip(vectors.keys, vectors.table, strict=True))
    assert row["The"].all() and row["zebra"][:2].all() and not row["zebra"][2:].any()
    assert "| text | stories.txt |" in Path("m/README.md").read_text()


@pytest.fixture(scope="module")
def searched(tmp_path_factory, small, other, text, bert):  # noqa: F811
    """An `auto` on every source. It has one trial after its probes, and its encoder is made to win."""
    folder, result = tmp_path_factory.mktemp("auto"), Worker._result

    def with_a_better_encoder(worker, *arguments):
        if not worker.run.config.encoder_name:
            worker.trainer.history[-1] = (last := worker.trainer.history[-1]).model_copy(
                update={"las": last.las / 2}
            )
        return result(worker, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(Worker, "_result", with_a_better_encoder)
        patch.setattr(auto_driver, "WORTH_AN_ENCODER", -100)
        patch.setattr("orchestration.results.trial_ensemble.SHORTLIST", 1)
        begin_only(5, patch)
        patch.setattr("orchestration.drivers.students.SMALLER", [TINY | {"epochs": 1, "lr": 1e-5}])
        data = {"treebank": small, "text": text, "extra_train": split_of(other, "train")}
        return folder, arcsweep.auto(
            **data, pretrained=["none", bert], name="s", overrides=FEW_EPOCHS, tokenizer=False
        )


def test_auto_says_what_each_source_gained_from_trials_that_differ_in_it_alone(searched, bert):  # noqa: F811
    folder, result = searched
    trials = trials_of(folder / "runs/s")
    assert [own["kind"] for own in result["sources"]] == ["encoder", "text", "treebank"]
    for own, key in zip(result["sources"], ["pretrained_use", "vectors", "extra_share"], strict=True):
        one, other = (trials[number] for number in own["trials"])
        assert [name for name, value in one.config if value != getattr(other.config, name)] == [key]
        assert own["gain"] == max(one.curve()[: own["epochs"]]) - max(other.curve()[: own["epochs"]])
        assert (
            own["description"] in of_auto(result)
            and f"{own['gain']:+.2f} after" in (folder / result["report"]).read_text()
        )
    assert trials[4].config.encoder_name == bert == result["pretrained"]


@pytest.mark.parametrize("lead", [-1.25, 1.25])
def test_a_gain_over_a_base_that_a_further_treebank_weakened_says_so(lead, searched, cli, tmp_path):
    folder, result = searched
    ledger = SweepLedger(shutil.copytree(folder / "runs/s", tmp_path / "runs/s"))
    base, probe = (ledger.read_trials()[number] for number in result["sources"][-1]["trials"])
    probe.history = [epoch.model_copy(update={"las": epoch.las + lead}) for epoch in base.history]
    ledger.write(probe)
    warning = f"the base reads other, and is 1.25 behind trial {probe.number}"
    assert cli("report", ledger.folder, "--out", "r.html").code == 0
    for text in (cli("status", ledger.folder).out, Path("r.html").read_text()):
        assert (warning in text) == (lead > 0)


def test_the_fast_parser_needs_no_encoder_and_both_recipes_repeat(searched, cli, small, tmp_path):
    folder, result = searched
    fast = result["fast"]
    assert (
        fast["model"] == "runs/s/result/fast"
        and "words a second" in of_auto(result).partition(fast["model"])[2]
    )
    assert not any(config.encoder_name for config in ModelFolder.read(folder / fast["model"]).configs)
    for own in (result, fast):
        out = tmp_path / Path(own["model"]).name
        Path("parsed").write_text(cli("parse", folder / own["model"], split_of(small, "dev")).out)
        assert arcsweep.evaluate(split_of(small, "dev"), "parsed")["las"] == pytest.approx(
            own["dev"]["las"], abs=0.4
        )
        assert load_recipe(folder / own["config"]).data.text
    assert cli("train", folder / result["config"], "--out", out).code == 0
    assert weights_of(out) == weights_of(folder / result["model"])
    stages = cli("status", folder / "runs/s", "--json").json["stages"]
    assert [stage["name"] for stage in stages if stage["result"]] == ["prepare", "search", "join", "distil"]


def test_a_students_progress_is_not_mixed_with_the_searchs(searched):
    board, runs = Board(Console(file=io.StringIO()), math.inf), searched[0] / "runs"
    [student] = trials_of(next(runs.glob("s-student-*")))
    for trial in [*trials_of(runs / "s"), student]:
        board(trial, 0)
    assert list(board.trials.values()) == [student]


def test_a_student_that_beats_its_teacher_is_the_result_and_stays_so(searched, cli, tmp_path, monkeypatch):
    shutil.copytree(searched[0] / "runs", tmp_path / "runs")
    shutil.rmtree(next(Path("runs").glob("s-student-*")))
    begin_only(1, monkeypatch)
    monkeypatch.setattr("orchestration.drivers.students.SMALLER", [{"epochs": 4, "warmup_batches": 5}])
    monkeypatch.setattr("orchestration.results.trial_ensemble.SHORTLIST", 1)
    monkeypatch.setattr(auto_driver, "WORTH_AN_ENCODER", -100)
    choose = auto_driver.Auto.choose

    def weakened(auto):
        for own in (both := choose(auto)):
            own.found.score = 1
        return both

    monkeypatch.setattr(auto_driver.Auto, "choose", weakened)
    for budget in ("30m", "0.01s"):
        result = cli("auto", "--name", "s", "--time-budget", budget, "--json").json
        assert result["is_student"] and not result["pretrained"] and "from distillation" in of_auto(result)
        assert load_recipe(result["config"]).teacher and weights_of(result["model"]) == weights_of(
            result["fast"]["model"]
        )


@pytest.mark.parametrize(("lead", "reads_it"), [(0.2, False), (0.4, True)])
def test_the_result_reads_an_encoder_only_if_that_is_worth_its_time(
    searched, cli, tmp_path, monkeypatch, lead, reads_it
):
    shutil.copytree(searched[0] / "runs", tmp_path / "runs")
    shutil.rmtree(next(Path("runs").glob("s-student-*")))
    monkeypatch.setattr("orchestration.results.trial_ensemble.SHORTLIST", 1)
    choose = TrialEnsemble.choose

    def close_together(*arguments, **options):
        chosen = choose(*arguments, **options)
        chosen.found.score = 50 + lead * bool(chosen.encoders)
        return chosen

    monkeypatch.setattr(TrialEnsemble, "choose", close_together)
    result = cli("auto", "--name", "s", "--time-budget", "0.01s", "--json").json
    assert any(config.encoder_name for config in ModelFolder.read(Path(result["model"])).configs) == reads_it
    assert result["sources"][0]["used"] == Path("runs/s/result/fast").exists() == reads_it


@pytest.fixture
def silent_hub(monkeypatch, tmp_path):
    """An empty cache, and a port of the test's own that never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}"
        for name in [name for name in os.environ if "proxy" in name.lower()]:
            monkeypatch.delenv(name)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(hub, "PATIENCE", 0.2)
        yield


def test_with_the_hub_out_of_reach_or_a_useless_text_auto_goes_on_and_says_so(
    cli, small, silent_hub, monkeypatch
):
    begin_only(1, monkeypatch)
    Path("t.txt").write_text(FOREIGN)
    command = ["auto", "--treebank", small, "--text", "t.txt", "--no-tokenizer", *set_tiny(epochs=1)]
    result = cli(*command, "--json").json
    encoder, text = result["sources"]
    assert (
        encoder["name"] == DEFAULT
        and "out of reach" in encoder["left_out"]
        and "language" in text["left_out"]
    )
    assert "out of reach" in of_auto(result) and "--text FILE" in of_auto(result) and result["fast"] is None
    assert cli("train", result["config"], "--out", "again").code == 0
    assert cli(*command, "--pretrained", "no/such/folder").refused("cannot be loaded")


def test_a_worker_that_lacks_the_encoder_costs_no_trial(cli, small, bert, monkeypatch):  # noqa: F811
    shutil.copytree(bert, "mine")
    begin = search.Search.begin

    def begin_and_move_it(driver):
        if Path("mine").exists():
            shutil.move("mine", "moved")
        return begin(driver)

    monkeypatch.setattr(search.Search, "begin", begin_and_move_it)
    begin_only(3, monkeypatch)
    command = [
        "--treebank",
        small,
        "--pretrained",
        "none",
        "--pretrained",
        "mine",
        "--no-tokenizer",
        *set_tiny(epochs=1),
    ]
    [source] = cli("auto", *command, "--name", "s", "--json").json["sources"]
    assert "cannot be loaded" in source["left_out"]
    assert [(t.state, bool(t.config.encoder_name)) for t in trials_of(Path("runs/s"))] == [
        ("complete", False),
        ("paused", True),
        ("complete", False),
    ]
    shutil.move("moved", "mine")
    monkeypatch.setattr(search.Search, "begin", begin)
    assert cli("auto", "--name", "s", "--json").json["sources"][0]["gain"] is not None


def test_an_encoder_waits_for_a_budget_that_holds_its_reading_of_the_data(cli, small, bert, monkeypatch):  # noqa: F811
    monkeypatch.setattr("orchestration.store.creation.encoding_seconds", lambda *_: 3600)
    begin_only(2, monkeypatch)
    command = [
        "--treebank",
        small,
        "--pretrained",
        "none",
        "--pretrained",
        bert,
        "--no-tokenizer",
        *set_tiny(epochs=1),
    ]
    assert "too long" in cli("auto", *command, "--name", "s", "--json").json["sources"][0]["left_out"]
    begin_only(3, monkeypatch)
    assert cli("auto", "--name", "s", "--time-budget", "3h", "--json").json["sources"][0]["trials"] == [2, 0]


def test_a_large_encoder_and_fine_tuning_need_the_time_and_the_machine(monkeypatch):
    for has_machine, seconds in [(False, 10**5), (True, 1800), (True, 10**5)]:
        monkeypatch.setattr(encoders, "_has_large_machine", lambda has=has_machine: has)
        joins = has_machine and seconds > 1800
        assert Encoders.wanted(["a/b"], {}, seconds) == (["a/b"], [DEFAULT, *[LARGE] * joins], joins)
    assert not any(Encoders.wanted(["none"], {}, 10**5)) and not any(
        Encoders.wanted([], {"pretrained_use": "none"}, 60)
    )


@pytest.fixture(scope="module")
def teacher(tmp_path_factory, small):
    folder = tmp_path_factory.mktemp("teacher") / "teacher"
    arcsweep.train(treebank=small, out=folder, epochs=3, overrides=TINY)
    (folder / "tokenizer.udpipe").write_bytes(
        next(Path(os.environ["XDG_CACHE_HOME"]).rglob("*.udpipe")).read_bytes()
    )
    return folder


def test_distill_goes_on_after_a_stop_and_gives_a_whole_model(
    cli, text, small, searched, teacher, monkeypatch
):
    command = [
        "distill",
        teacher,
        "--treebank",
        small,
        "--text",
        text,
        "--out",
        "m",
        "--epochs",
        2,
        *SET_TINY,
    ]
    receive, chunks = Teaching.receive, []

    def receive_and_stop_once(source, job, result):
        chunks.append(job.trial)
        if chunks == [0, 1]:
            raise KeyboardInterrupt
        return receive(source, job, result)

    monkeypatch.setattr(Teaching, "receive", receive_and_stop_once)
    assert cli(*command).code == 130 and not Path("m").exists()
    result = cli(*command, "--json").json
    assert chunks[:3] == [0, 1, 1] and chunks.count(0) == 1
    for own in (result, result["teacher"]):
        Path("parsed").write_text(cli("parse", own["model"], split_of(small, "dev"), "--confidence").out)
        assert arcsweep.evaluate(split_of(small, "dev"), "parsed")["las"] == pytest.approx(
            own["dev"]["las"], abs=0.01
        )
        files = [f for f in Path(own["model"]).iterdir() if f.name != "checkpoint.safetensors"]
        assert own["words_per_second"] > 0 and own["bytes"] == sum(f.stat().st_size for f in files)
    labelled = read_trees(Path(result["sweep"], "data/labelled.conllu"))
    assert not wordings(tree.forms for tree in labelled) & forms_in(small, "dev") and labelled[0].has("UPOS")
    card = Path("m/README.md").read_text()
    assert "model-labelled" in card and "The teacher was a parser for small" in card and "stories.txt" in card
    assert (
        cli("parse", "m", text, "--input", "text").code == 0
        and mlflow_runs(Path("runs"), Path(result["sweep"]).name)[1]
    )
    assert cli(*command).refused("already exists")

    Path("best.yaml").write_text(cli("export", result["sweep"]).out)
    monkeypatch.setattr(
        "orchestration.results.model_folder.trained_tokenizer",
        lambda *_: (teacher / "tokenizer.udpipe").read_bytes(),
    )
    assert cli("train", "best.yaml", "--out", "again").code == 0 and weights_of("again") == weights_of("m")
    assert not list(Path("again").rglob("*.conllu"))
    Path("f").mkdir()
    monkeypatch.setattr("orchestration.drivers.final.train_tokenizer", lambda *_: None)
    assert cli("final", "best.yaml", "--out", "f", "--seeds", 1).code == 0
    taught = [
        tree.forms for file in Path("f").glob(".teacher*/*/labels/*.conllu") for tree in read_trees(file)
    ]
    assert taught and not wordings(taught) & forms_in(small, "test")
    assert "model-labelled" in Path("f/seed-1/model/README.md").read_text()


def test_a_student_keeps_to_its_limits_and_knows_what_its_teacher_trained_on(
    cli, small, text, searched, teacher
):
    command = ["distill", teacher, "--treebank", small, "--text", text, "--out", "m", "--epochs", 1]
    assert cli(*command, "--max-size", 0.01).refused("Even the smallest student takes")
    assert cli(*command, "--min-speed", 1e9).refused("under --min-speed") and not list(
        Path().glob("runs/*/sweep.json")
    )
    assert cli("distill", teacher, "--treebank", small, "--out", "m").refused("--text FILE")
    assert 0 < cli(*command, "--max-size", 1.5, "--json").json["bytes"] < 1.5e6
    seen = json.loads(Path("m/model.json").read_text())["seen"]["train"]
    assert set(ModelFolder.read(teacher).members[0].description.seen.train) <= set(seen)


def test_the_advice_does_not_ask_for_text_as_if_none_had_been_given():
    [without], [useless] = advice([]), advice([SourceGain(kind="text", name="a.txt", gain=-0.5)])
    assert "plain text in the language" in without and "more or other plain text" in useless
    assert "text" not in advice([SourceGain(kind="text", name="a.txt", gain=1.0)])[0]


def test_a_students_epoch_is_as_long_on_a_small_treebank_as_on_a_large_one(small):
    dataset = read_sources(Data(treebank=small), 0)
    for copies, words in [(1, 120_000), (10, 120_000), (100, 5 * 100 * sum(map(len, dataset.train)))]:
        own = replace(dataset, train=dataset.train * copies, labelled=dataset.dev)
        student = student_for(own, {}, Limits(), [])
        assert student.extra_share * sum(map(len, own.train)) == pytest.approx(words, rel=0.05)
        assert (student.epochs, student.patience) == (60, None)
