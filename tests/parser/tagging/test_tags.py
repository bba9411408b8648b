"""Parsers that read predicted or gold UPOS."""

import dataclasses
import re

import conllu
import numpy as np
import pytest
import torch

import arcsweep
from parser.data.conllu.reading import read_trees
from parser.data.corpus import Corpus
from parser.data.lexicon import RESERVED, TAG
from parser.tagging import jackknife
from parser.training.checkpoint import make_checkpoint, restore
from tests.support import (
    SET_TINY,
    SPEEDY,
    assert_as_if_unbroken,
    mlflow_runs,
    tiny_trainer,
    trials_of,
    write_space,
)


def untagged(source, target):
    target.write_text(re.sub(r"(?m)^(\d+\t[^\t]+\t[^\t]+\t)[^\t]+", r"\1_", source.read_text()))
    return target


def test_a_tagger_is_part_of_the_model_and_never_reads_the_inputs_tags(cli, small, tmp_path):
    dev = small / "small-ud-dev.conllu"
    trained = cli(
        "train", "arc-standard-wide", "--treebank", small, *SET_TINY, "--epochs", 3, "--out", "m", "--json"
    )
    assert trained.json["tags"] == "predicted" and trained.json["dev"]["tag_accuracy"] > 80
    parsed = cli("parse", "m", untagged(dev, tmp_path / "bare")).out
    assert parsed == cli("parse", "m", dev).out
    (tmp_path / "parsed").write_text(parsed)
    scores = cli("eval", dev, "parsed", "--json").json
    assert {key: scores[key] for key in trained.json["dev"]} == trained.json["dev"]
    assert cli("eval", dev, "bare", "--json").json["tag_accuracy"] is None
    assert "probably not predicted" in cli("eval", dev, dev).out

    first = read_trees(tmp_path / "parsed")[0]
    [tokens, empty] = arcsweep.load(tmp_path / "m").parse([first.forms, []])
    assert [token["upos"] for token in tokens] == first.tags and not empty


def test_tagging_left_to_right_equals_scoring_with_those_tags_whatever_the_batch(corpus):
    trainer = tiny_trainer(corpus, tags="predicted", tagger_history=3)
    trainer.predicted_tags()
    model = trainer.model
    model.tagger.earlier.mul_(10)  # so that the earlier tags often decide
    sentences = [sentence.forms for sentence in corpus.dev[:6]]
    features, lengths = model._features(sentences, None), np.array([len(forms) for forms in sentences])
    best = model.tagger(features, lengths, features[..., TAG].copy()).argmax(-1).numpy() + RESERVED
    words = np.arange(features.shape[1]) < lengths[:, None]
    assert (best == features[..., TAG])[words].all() and len(set(best[words])) > 2
    assert model.predict(sentences) == [model.predict([forms])[0] for forms in sentences]


def test_the_parser_trains_on_tags_as_wrong_as_those_it_will_meet(small):
    """Each word here occurs once and has a random tag, so a tagger can only know its own training data."""
    rng, trees = np.random.default_rng(0), read_trees(small / "small-ud-train.conllu")
    for index, tree in enumerate(trees):
        forms = ["".join(rng.choice(list("abcdefgh"), 9)) for _ in tree.forms]
        tagged = tree.annotated({"UPOS": rng.choice(["X", "NOUN", "VERB"], len(tree)).tolist()})
        trees[index] = dataclasses.replace(tagged, forms=forms)
    trainer = tiny_trainer(Corpus.build(trees, trees), tags="predicted", tagger_epochs=20, tagger_dim=64)
    trainer.run_epoch()
    gold = trainer.corpus.train.features[:, TAG]
    assert trainer.history[0].tag_accuracy > 85
    assert (trainer.train_tags == gold)[gold >= RESERVED].mean() < 0.45


def test_a_resumed_run_keeps_its_tagger_and_ends_alike(corpus, monkeypatch):
    whole = tiny_trainer(corpus, tags="predicted", system="arc-standard", error_states=True)
    whole.run_epoch()
    checkpoint, tagger = make_checkpoint(whole), [p.clone() for p in whole.model.tagger.parameters()]
    whole.run_epoch()
    assert all(map(torch.equal, tagger, whole.model.tagger.parameters()))
    monkeypatch.setattr(jackknife, "_latest", None)  # so that asking for a tagger fails
    resumed = tiny_trainer(corpus, tags="predicted", system="arc-standard", error_states=True)
    restore(resumed, checkpoint)
    resumed.run_epoch()
    assert [(e.loss, e.las) for e in resumed.history] == [(e.loss, e.las) for e in whole.history]


def test_gold_tags_are_read_said_and_required(cli, small, tmp_path):
    dev, gold = small / "small-ud-dev.conllu", [*SET_TINY, "--set", "tags=gold", "--epochs", 8]
    bare = untagged(dev, tmp_path / "bare")
    assert "with gold tags" in cli("train", "--treebank", small, *gold, "--out", "m").out
    parsed = cli("parse", "m", dev).out
    (tmp_path / "wrong").write_text(dev.read_text().replace("\tNOUN\t", "\tNEW\t"))
    assert cli("parse", "m", "wrong").out.replace("\tNEW\t", "\tNOUN\t") != parsed
    assert cli("parse", "m", bare).refused("bare, line", "UPOS is missing")
    assert cli("explain", "m", dev).code == 0

    parser = arcsweep.load(tmp_path / "m")
    assert "".join(tokens.serialize() for tokens in parser.parse(conllu.parse(dev.read_text()))) == parsed
    with pytest.raises(arcsweep.InputError, match="has no `upos`"):
        parser.parse([["The", "cook"]])

    assert cli("train", "--treebank", small, "--dev", bare, *gold, "--out", "n").refused("UPOS is missing")
    assert cli("final", "default", "--treebank", small, "--test", bare, *gold, "--out", "n").refused("UPOS")
    assert cli("sweep", "arc-standard", "--train", bare).refused("UPOS is missing", "predicted")
    assert not (tmp_path / "n").exists() and not (tmp_path / "runs").exists()
    assert (
        "with gold tags"
        in cli("final", "default", "--treebank", small, *gold, "--seeds", 1, "--out", "f").out
    )
    assert len(mlflow_runs(tmp_path / "runs", "final (gold tags)")[1]) == 1


def test_no_leaderboard_mixes_gold_tags_with_others(cli, tmp_path):
    assert cli("spaces", write_space(tmp_path, "{tags: [none, predicted]}")).code == 0
    assert cli("spaces", write_space(tmp_path, "{tags: [predicted, gold]}")).refused(
        "cannot share a leaderboard"
    )
    space = write_space(tmp_path, "{tags: [none, predicted]}", base={"tags": "gold"})
    assert cli("spaces", space).refused("cannot share a leaderboard")


def test_trials_share_the_tagger_of_their_options_across_launches(
    without_ray, cli, small, tmp_path, monkeypatch
):
    trained, jackknifed = [], jackknife._jackknifed
    monkeypatch.setattr(
        jackknife, "_jackknifed", lambda config, *more: trained.append(1) or jackknifed(config, *more)
    )
    monkeypatch.setattr(jackknife, "_latest", {})
    base = SPEEDY | {"tags": "predicted", "system": "arc-standard", "self_attention": "concat"}
    space = write_space(tmp_path, "{beam: [1, 2, 3], tagger_window: [2, 0]}", strategy="grid", base=base)
    assert cli("sweep", space, "--treebank", small, "--name", "s", "--epochs", 1, "--trials", 4).code == 0
    jackknife._latest.clear()
    assert "Scores are with predicted tags" in cli("resume", "runs/s", "--trials", 6).out
    sweep = tmp_path / "runs" / "s"
    assert len(trained) == len(list((sweep / "taggers").iterdir())) == 2
    assert len({(t.config.tagger_window, t.history[0].tag_accuracy) for t in trials_of(sweep)}) == 2

    shown = mlflow_runs(sweep.parent, "s")[1][trials_of(sweep)[0].mlflow_run_id].data
    assert shown.params["tags"] == "predicted" and shown.metrics["dev_tag_accuracy"] > 0
    assert (
        shown.metrics["attention/window_entropy"] > 0 and 0 < shown.metrics["attention/window_top_weight"] < 1
    )
    files = {path.name for path in (sweep / "trials/0/artifacts/attention").iterdir()}
    assert files == {"picture.png", "steps.html", "weights.json"}
    assert cli("export", sweep, "--trial", 0, "--model", "m").code == cli("report", sweep).code == 0
    assert cli("parse", "m", small / "small-ud-dev.conllu").out == (sweep / "trials/0/dev.conllu").read_text()
    assert "predicted tags" in (tmp_path / "report.html").read_text()


@pytest.mark.long
def test_rays_workers_hand_a_tagger_on(cli, small, tmp_path):
    space = write_space(tmp_path, "{beam: [1, 2, 3]}", strategy="grid", base=SPEEDY | {"tags": "predicted"})
    result = cli("sweep", space, "--treebank", small, "--name", "s", "--epochs", 1, "--parallel", 1, "--json")
    assert result.err.count("trains its tagger first") == 1
    assert [(trial["state"], trial["tags"]) for trial in result.json["trials"]] == [
        ("complete", "predicted")
    ] * 3
    assert_as_if_unbroken(tmp_path / "runs" / "s", trials_of(tmp_path / "runs" / "s")[2])
