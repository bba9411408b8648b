"""What is scored is never trained on."""

import shutil
import unicodedata
from pathlib import Path

import pytest

from orchestration.store.sweep_data import load_datasets
from orchestration.store.sweep_ledger import SweepLedger
from parser.data.conllu.reading import read_trees
from parser.data.dataset import read_dataset
from parser.data.description import Data
from parser.training.continuing import Start
from tests.support import ROOT, mlflow_runs, split_of, weights_of, write_space, write_trees

pytestmark = pytest.mark.usefixtures("without_ray")
KEPT = "--keep-overlap"


@pytest.fixture
def files(small):
    return [split_of(small, split) for split in ("train", "dev", "test")]


def wordings(trees):
    return {tree.wording for tree in trees}


def test_final_trains_on_no_test_sentence_however_it_comes(cli, tiny, files):
    train, dev, test = files
    final = ["final", tiny, "--dev", dev, "--test", test, "--seeds", 1]
    clean = cli(*final, "--train", train, "--out", "clean", "--json").json
    leaks = {
        "in-train": ["--train", train, "--train", test],
        "extra": ["--train", train, "--extra-train", test],
    }
    for name, data in leaks.items():
        assert cli(*final, *data, "--out", name, "--json").json["overlap"] == clean["overlap"] + 20
        assert weights_of(f"{name}/seed-1/model") == weights_of("clean/seed-1/model")
        assert len(read_trees(Path(name, "seed-1/test.conllu"))) == 20
    said = f"Training left out {clean['overlap'] + 20} sentences"
    assert cli("report", "in-train", "--tables", "t").code == 0
    for text in (
        cli("status", "in-train").out,
        *(Path(f).read_text() for f in ("t/method.md", "extra/seed-1/model/README.md")),
    ):
        assert said in text


def test_every_figure_from_kept_overlap_says_so(cli, tiny, files, tmp_path):
    train, dev, test = files
    data = ["--train", train, "--train", test, "--train", dev, "--dev", dev, KEPT]
    texts = [cli("final", tiny, *data, "--test", test, "--seeds", 1, "--out", "f").out]
    trained = cli("train", tiny, *data, "--out", "m")
    assert "Read 110 sentences" in trained.err
    assert "left out" not in trained.err and cli("report", "f", "--tables", "t").code == 0
    texts += [trained.out, cli("status", "m").out, cli("status", "f").out, cli("compare", test, "f", "f").out]
    texts.append(cli("sweep", write_space(tmp_path), *data, "--trials", 1, "--epochs", 1, "--name", "s").out)
    texts += [cli("confirm", "runs/s", "--seeds", 2).out, cli("export", "runs/s", "--model", "e").out]
    assert cli("report", "runs/s", "--out", "s.html").code == 0
    texts.append(cli("ensemble", "m", "e", "--out", "joined").out)
    texts += [Path(name).read_text() for name in ("m/README.md", "e/README.md", "t/method.md", "s.html")]
    assert [text for text in texts if KEPT not in text] == []
    assert "with overlap kept" in Path("t/main.md").read_text()
    assert {run.data.tags["overlap"] for run in mlflow_runs(tmp_path / "runs", "final")[1].values()} == {
        "kept"
    }


def test_a_given_dev_is_left_out_of_training_and_scored_whole(cli, tiny, files):
    train, dev, _ = files
    clean = cli("train", tiny, "--train", train, "--dev", dev, "--out", "clean", "--json").json
    leaky = cli(
        "train", tiny, "--train", train, "--train", dev, "--dev", dev, "--out", "leaky", "--json"
    ).json
    assert leaky["overlap"] == clean["overlap"] + 30 and leaky["dev"] == clean["dev"]
    assert weights_of("leaky") == weights_of("clean")
    assert cli("train", tiny, "--train", dev, "--dev", dev, "--out", "n").refused("nothing is left")


def test_another_unicode_form_is_the_same_sentence(tmp_path, files):
    row = "1\tcafé\t_\tX\t_\t_\t0\troot\t_\t_\n\n"
    (tmp_path / "dev").write_text(unicodedata.normalize("NFC", row), encoding="utf-8")
    (tmp_path / "more").write_text(unicodedata.normalize("NFD", row), encoding="utf-8")
    assert read_dataset(Data(train=[files[0], tmp_path / "more"], dev=tmp_path / "dev")).record.overlap == 1


def test_dev_is_held_out_before_test_is_looked_at(files):
    train, _, test = files
    searched = read_dataset(Data(train=[train, test], train_fraction=0.8))
    tested = searched.for_test(read_trees(test))
    assert tested.dev == searched.dev and tested.record.overlap > 10
    assert wordings(tested.train) == wordings(searched.train) - wordings(read_trees(test))


def test_no_fold_or_holdout_of_a_sweep_is_trained_on(cli, files, other, tmp_path):
    train, dev, _ = files
    extra = write_trees("extra.conllu", train, dev, split_of(other, "train"))
    data = ["--train", train, "--dev", dev, "--extra-train", extra, "--folds", 2, "--holdout", 0.3]
    status = cli(
        "sweep", write_space(tmp_path), *data, "--trials", 1, "--epochs", 1, "--name", "s", "--json"
    ).json
    assert status["overlap"] >= 30 and status["best"] == 0
    holdout = read_trees(Path("runs/s/data/holdout.conllu"))
    for fold in load_datasets(SweepLedger(Path("runs/s"))):
        assert fold.extra and not wordings(fold.trained_on) & wordings(fold.dev + holdout)


def test_further_treebanks_with_one_file_name_stay_apart(files, other, tmp_path):
    train, dev, _ = files
    a, b = (
        write_trees(tmp_path / name / "train.conllu", split_of(other, s))
        for name, s in [("a", "dev"), ("b", "test")]
    )
    assert read_dataset(Data(train=train, dev=dev, extra_train=[a, b])).corpus.lexicon.treebanks == [
        "train",
        "train (2)",
    ]
    alike = [split_of(other, "dev"), split_of(other, "test")]
    assert list(read_dataset(Data(train=train, dev=dev, extra_train=alike)).extra) == ["other"]


def test_training_further_scores_nothing_that_a_parent_saw(cli, tiny, files, other):
    train, dev, test = files
    new = split_of(other, "train")
    assert cli("train", tiny, "--train", train, "--dev", dev, "--out", "a").code == 0
    assert cli("train", "--from", "a", "--train", train, "--out", "x").refused("too few to hold out", "--dev")
    dataset = read_dataset(Data(train=[train, new]), parent=Start.load(Path("a")).parent)
    assert len(dataset.dev) == 10 and not wordings(dataset.dev) & wordings(read_trees(train))

    assert cli("train", "--from", "a", "--train", new, "--dev", dev, "--out", "b").code == 0
    mixed = write_trees("mixed.conllu", read_trees(train)[:7], read_trees(new)[:5], dev)
    done = cli("train", "--from", "b", "--train", test, "--dev", mixed, "--out", "c", "--json").json
    assert done["unscored"] == 12 and done["epochs"][0]["dev_words"] == sum(map(len, read_trees(dev)))
    assert cli("ensemble", "a", "b", "--dev", mixed, "--out", "d", "--json").json["unscored"] == 12
    assert cli("train", "--from", "b", "--train", test, "--dev", train, "--out", "x").refused(
        "every sentence"
    )


def test_a_parent_that_held_out_its_dev_keeps_it(cli, tiny, files):
    assert cli("train", tiny, "--train", files[0], "--out", "a").code == 0
    data = Data(train=files[0])
    assert read_dataset(data, parent=Start.load(Path("a")).parent).dev == read_dataset(data).dev


def test_a_model_without_hashes_and_its_children_need_a_given_dev(cli, files):
    train, dev, _ = files
    shutil.copytree(ROOT / "tests/stored/format-3/model", "old")
    assert cli("train", "--from", "old", "--train", train, "--out", "x").refused("does not list", "--dev")
    assert cli("train", "--from", "old", "--train", train, "--dev", dev, "--out", "child").code == 0
    assert cli("train", "--from", "child", "--train", train, "--train", dev, "--out", "x").refused(
        "does not list"
    )


def test_real_treebanks_overlap(treebanks):
    folder = treebanks / "ud-2.16/UD_Czech-CLTT"
    test = read_trees(split_of(folder, "test"))
    published, apart = (
        read_dataset(Data(treebank=folder, keep_overlap=keep)).for_test(test) for keep in (True, False)
    )
    assert sum(tree.wording in wordings(published.train) for tree in test) == 26
    assert not wordings(apart.train) & wordings(test + apart.dev)
    assert apart.record.overlap == len(published.train) - len(apart.train)
