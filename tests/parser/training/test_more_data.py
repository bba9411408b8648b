"""Training from a model, from unfinished annotation, and from other treebanks."""

import random
import shutil
from pathlib import Path

import pytest
import torch

import arcsweep
from orchestration.results import model_folder
from parser.config.files import changed
from parser.data.conllu.reading import read_trees
from parser.data.conllu.sentences import format_sentences
from parser.data.dataset import read_dataset
from parser.data.description import Data
from parser.training.continuing import Start
from parser.training.trainer import Trainer
from tests.support import SET_TINY, TINY

DECODERS = ["transition", "graph"]


def rewritten(source, out, change):
    out.write_text(format_sentences(tree.annotated(change(tree)) for tree in read_trees(source)))
    return out


def renamed(tree):
    """New words, a new inner relation and a new one for the root."""
    names = {"det": "article"} | ({"root": "PRED"} if len(tree) % 2 else {})
    return {
        "DEPREL": [names.get(d, d) for d in tree.deprels],
        "FORM": [f.replace("the", "da") for f in tree.forms],
    }


def trained(out, train, small, decoder="transition", epochs=12, **options):
    options = {"dev": small / "small-ud-dev.conllu", "overrides": TINY | {"decoder": decoder}} | options
    return arcsweep.train("basic", train=train, out=out, epochs=epochs, **options)["dev"]["las"]


@pytest.mark.parametrize(
    "more", [{"decoder": "both", "upos_loss": 1}, {"error_states": True, "characters": "lstm"}]
)
def test_a_grown_model_starts_with_the_very_scores_of_the_old_one(more, small, other, tmp_path):
    trained(tmp_path / "old", small / "small-ud-train.conllu", small, epochs=4, overrides=TINY | more)
    start = Start.load(tmp_path / "old")
    new_data = rewritten(other / "other-ud-train.conllu", tmp_path / "new.conllu", renamed)
    model = Trainer(
        start.recipe.configs[0],
        read_dataset(Data(train=new_data), parent=start.parent).corpus,
        0,
        torch.device("cpu"),
        start=start,
    ).model
    old = start.model
    assert "da" in model.lexicon.entries["words"] and model.lexicon.roots == ["root", "PRED"]
    words = [tree.forms for tree in read_trees(small / "small-ud-dev.conllu")]
    assert torch.equal(model.encode(words).tokens, old.encode(words).tokens)
    with torch.no_grad():  # so that no new relation is chosen
        for name, weight in model.network.named_parameters():
            before = dict(old.network.named_parameters())[name]
            if name.startswith("heads.") and name.endswith("bias") and weight.shape != before.shape:
                is_new = ~torch.isin(weight, before)
                block = model.config.relation_dim + 1 if ".relation." in name else 1
                weight[is_new & (torch.arange(len(weight)) % block == block - 1)] = -1e4
    assert model.predict(words) == old.predict(words)


def test_training_goes_on_with_new_relations_and_leaves_the_old_model(model, cli, other, tmp_path):
    before = {path: path.read_bytes() for path in model.iterdir()}
    data = ["--train", rewritten(other / "other-ud-train.conllu", tmp_path / "new.conllu", renamed)]
    command = ["train", *data, "--out", "new", "--json"]
    assert len(cli(*command, "--from", model).json["epochs"]) == 2
    assert cli(*command, "--resume", "--epochs", 30).refused("--from that it began with")
    assert cli(*command, "--from", model, "--resume", "--epochs", 30).code == 0
    assert "\tarticle\t" in cli("parse", "new", "new.conllu").out
    assert before == {path: path.read_bytes() for path in model.iterdir()}
    again = ["train", *data, "--from", model, "--out"]
    assert cli(*again, model, "--resume").refused("Choose another --out")
    assert cli(*again, "x", "--set", "lstm_dim=20").refused("shape") and not (tmp_path / "x").exists()
    assert cli(*again, "x", "--extra-train", other).refused("without --extra-train")


@pytest.mark.parametrize(("schedule", "rate"), [("inverse-sqrt", 0.005), ("linear", 0.01)])
def test_going_on_does_not_begin_at_a_rate_that_undoes_the_model(schedule, rate, small, tmp_path):
    options = TINY | {"epochs": 1, "lr": 0.01, "schedule": schedule}
    arcsweep.train("default", treebank=small, out=tmp_path / "m", overrides=options)
    assert Start.load(tmp_path / "m").recipe.configs[0].lr == rate


@pytest.mark.parametrize(("from_model", "mean_age"), [(False, 0.1), (True, 1 / 3)])
def test_going_on_averages_more_of_its_short_training(from_model, mean_age, small, model):
    start = Start.load(model)
    corpus = read_dataset(Data(treebank=small), parent=start.parent).corpus
    config = changed(start.model.config, {"averaging": 10})
    trainer = Trainer(config, corpus, 0, torch.device("cpu"), start=start if from_model else None)
    weight = trainer.parameters[0]
    with torch.no_grad(), trainer.averaging.training(0):
        for step in range(1, 101):
            weight.fill_(1 - step / 100)  # the age that it will have at the end
            trainer.averaging.update(step / 100)
    assert weight.mean().item() == pytest.approx(mean_age, abs=0.015)


@pytest.mark.parametrize("decoder", DECODERS)
def test_half_of_the_heads_teach_nearly_as_much_as_all(decoder, demo, small, tmp_path, caplog):
    rng = random.Random(0)

    def halved(tree):
        kept = [rng.random() < 0.5 for _ in tree.heads]
        return {
            c: [v if k else "_" for v, k in zip(tree.column(c), kept, strict=True)]
            for c in ("HEAD", "DEPREL")
        }

    train = rewritten(demo / "demo-ud-train.conllu", tmp_path / "half.conllu", halved)
    with pytest.raises(arcsweep.InputError, match="--partial"):
        trained(tmp_path / "m", train, small)
    overrides = TINY | {"decoder": decoder, "grafting": 0.2, "head_loss": 0.3}
    assert trained(tmp_path / "m", train, small, epochs=4, partial=True, overrides=overrides) > 80
    usable = [tree for tree in read_trees(train, partial=True) if set(tree.heads) != {-1}]
    assert f"{sum(tree.heads.count(-1) for tree in usable)} have no head" in caplog.text


def test_unannotated_sentences_are_counted_and_change_nothing(cli, small, tmp_path):
    train, dev = small / "small-ud-train.conllu", small / "small-ud-dev.conllu"
    bare = rewritten(dev, tmp_path / "bare", lambda tree: dict.fromkeys(["HEAD", "DEPREL"], "_" * len(tree)))
    (tmp_path / "dev").write_text(dev.read_text() + bare.read_text())
    command = ["train", "basic", *SET_TINY, "--epochs", 1, "--json", "--train", train]
    mixed = cli(*command, "--train", bare, "--dev", "dev", "--partial", "--out", "a")
    assert "30 sentences have no head and are left out" in mixed.err and "30 of dev's 60" in mixed.err
    assert (
        mixed.json["epochs"][0]["loss"] == cli(*command, "--dev", dev, "--out", "b").json["epochs"][0]["loss"]
    )
    assert cli("train", "--train", bare, "--partial", "--out", "c").refused("nothing to learn from")
    some = rewritten(train, tmp_path / "some", lambda tree: {"HEAD": ["_", *tree.heads[1:]]})
    assert cli("train", "--train", some, "--partial", "--out", "c").refused("no whole tree", "--dev")
    assert cli("train", "arc-standard", "--train", some, "--dev", dev, "--partial", "--out", "c").refused(
        "arc-hybrid"
    )


def test_another_treebanks_conventions_do_not_leak_into_the_target(demo, small, tmp_path):
    def own_scheme(tree):
        return {"DEPREL": [{"det": "amod", "nsubj": "obj"}.get(deprel, deprel) for deprel in tree.deprels]}

    train, larger = small / "small-ud-train.conllu", tmp_path / "x-ud-train.conllu"
    rewritten(demo / "demo-ud-train.conllu", larger, own_scheme)
    joined = trained(tmp_path / "joined", [train, larger], small, epochs=10)
    apart = trained(tmp_path / "apart", train, small, epochs=10, extra_train=[tmp_path])
    assert apart > max(joined + 15, 80)
    with pytest.raises(arcsweep.InputError, match="--extra-train that it began with"):
        trained(tmp_path / "apart", train, small, epochs=11, resume=True)


def test_a_model_keeps_the_tokeniser_that_it_trained_and_else_its_parents(model, cli, other, monkeypatch):
    monkeypatch.setattr(model_folder, "trained_tokenizer", lambda train, dev: b"of %d sentences" % len(train))
    (Path(shutil.copytree(model, "a")) / "tokenizer.udpipe").write_bytes(b"the parent's")
    train = ["train", "--from", "a", "--train", other / "other-ud-test.conllu", "--epochs", 1, "--out"]

    def tokenizer_after(out, *flags):
        assert cli(*train, out, *flags).code == 0
        return Path(out, "tokenizer.udpipe").read_bytes()

    assert tokenizer_after("b", "--tokenizer") == tokenizer_after("b", "--resume") == b"of 18 sentences"
    assert tokenizer_after("c") == b"the parent's"
    assert tokenizer_after("c", "--resume", "--tokenizer") == b"of 18 sentences"
