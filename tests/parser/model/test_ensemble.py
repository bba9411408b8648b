"""`arcsweep ensemble`, and the model that it makes."""

import json
import shutil

import pytest

import arcsweep
from tests.support import NO_NOISE, ROOT, TINY

OLD = ROOT / "tests" / "stored" / "format-1"
KINDS = {
    "transition": {"head_loss": 1, "beam": 2},
    "graph": {"decoder": "graph"},
    "both": {"decoder": "both", "tags": "predicted"},
    "weak": {"epochs": 1, "lr": 1e-5},
}


@pytest.fixture(scope="module")
def members(tmp_path_factory, small):
    folder = tmp_path_factory.mktemp("members")
    return {
        name: arcsweep.train(
            "basic", treebank=small, out=folder / name, overrides=TINY | NO_NOISE | {"epochs": 10} | own
        )
        for name, own in KINDS.items()
    }


def paths(members, *names):
    return [members[name]["model"] for name in names or members]


def test_models_of_any_kind_become_one_that_is_a_model_like_any_other(cli, members, small, tmp_path):
    import mlflow.pyfunc

    dev = small / "small-ud-dev.conllu"
    joined = cli("ensemble", *paths(members), "--out", "e", "--json").json
    scores = [member["dev"]["las"] for member in members.values()]
    assert [member["dev_las"] for member in joined["members"]] == pytest.approx(scores)
    assert joined["dev"]["las"] >= max(scores) and sum(
        m["weight"] for m in joined["members"]
    ) == pytest.approx(1)
    again = arcsweep.ensemble(paths(members), dev=dev, out="given")
    assert [m["weight"] for m in again["members"]] == [m["weight"] for m in joined["members"]]

    shutil.move("e", "moved")
    parsed = cli("parse", "moved", dev).out
    (tmp_path / "parsed.conllu").write_text(parsed, encoding="utf-8")
    assert arcsweep.evaluate(dev, "parsed.conllu")["las"] == pytest.approx(joined["dev"]["las"])
    assert mlflow.pyfunc.load_model("moved").predict(dev.read_text(encoding="utf-8")) == parsed
    sure = cli("parse", "moved", dev, "--confidence")
    assert sure.err == "" and "Confidence=0." in sure.out
    assert cli("explain", "moved", dev).code == 0
    assert len(arcsweep.ensemble(["moved", *paths(members, "graph")], out="larger")["members"]) == 5


def test_a_weak_pair_does_not_spoil_a_strong_member(members, tmp_path):
    joined = arcsweep.ensemble(paths(members, "weak", "weak", "graph"), out=tmp_path / "e")
    assert [member["weight"] for member in joined["members"]] == [0, 0, 1]
    words = [["the", "cook", "mended", "a", "net"]]
    assert arcsweep.load(tmp_path / "e").parse(words) == arcsweep.load(*paths(members, "graph")).parse(words)


def test_a_tagger_fills_upos_and_a_member_of_gold_tags_needs_it(members, small, tmp_path):
    arcsweep.ensemble(paths(members, "both", "both"), out=tmp_path / "e")
    assert arcsweep.load(tmp_path / "e").parse([["the", "cook"]])[0][0]["upos"] == "DET"
    arcsweep.train("basic", treebank=small, out=tmp_path / "m", epochs=8, overrides=TINY | {"tags": "gold"})
    assert arcsweep.ensemble([tmp_path / "m"] * 2, out=tmp_path / "g")["tags"] == "gold"
    with pytest.raises(arcsweep.InputError, match="no `upos`"):
        arcsweep.load(tmp_path / "g").parse([["the", "cook"]])


def test_a_model_without_votes_joins_only_on_a_given_dev(cli, members, small):
    models = [OLD / "model", *paths(members, "graph")]
    assert cli("ensemble", *models, "--out", "e").refused("keeps no votes on dev", "--dev")
    old, new = cli("ensemble", *models, "--treebank", small, "--out", "e", "--json").json["members"]
    assert old["weight"] < new["weight"]
    assert "Member 1 parses alone" in cli("ensemble", *models, "--treebank", small, "--out", "alone").out
    assert "Saved the ensemble to text: dev LAS" in cli("ensemble", *paths(members), "--out", "text").out


def test_what_cannot_be_joined_is_refused_and_nothing_is_written(cli, members, model, tmp_path):
    [graph] = paths(members, "graph")
    assert cli("ensemble", graph, "--out", "e").refused("2 to 100 members")
    assert cli("ensemble", graph, "missing", "--out", "e").refused("not a model folder")
    assert cli("ensemble", graph, model, "--out", "e").refused("different dev sets", "--dev")
    assert cli("ensemble", graph, graph, "--out", graph).refused("already exists")
    other = shutil.copytree(graph, tmp_path / "other")
    description = json.loads((other / "model.json").read_bytes())
    description["lexicon"]["deprels"][1:] = [name.upper() for name in description["lexicon"]["deprels"][1:]]
    (other / "model.json").write_text(json.dumps(description))
    assert cli("ensemble", graph, other, "--out", "e").refused("label their arcs differently")
    shutil.copy(f"{graph}/model.json", other)
    (other / "weights.safetensors").write_bytes(b"cut")
    assert cli("ensemble", graph, other, "--out", "e").refused("damaged")
    assert not (tmp_path / "e").exists()
