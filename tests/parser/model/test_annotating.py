"""Filling further columns, and keeping what an annotator has filled in."""

import random

import conllu
import pytest
from hypothesis import given
from hypothesis import strategies as st

import arcsweep
from parser.data.conllu.reading import read_trees
from parser.data.conllu.sentences import format_sentences
from parser.data.lemmas import Rule, rule_of
from parser.model.endings import Endings
from parser.model.filling import Guess, voted
from tests.support import ROOT, TINY, with_morphology

COLUMNS = ["LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL"]


@pytest.fixture(scope="module")
def work(tmp_path_factory, small):
    folder = tmp_path_factory.mktemp("annotating")
    data, losses = (
        with_morphology(small, folder / "data"),
        {"upos_loss": 1, "morphology_loss": 1, "lemma_loss": 1},
    )
    for decoder in ("transition", "graph"):
        overrides = TINY | losses | {"decoder": decoder, "grafting": 0.2, "token_dropout": 0.2}
        arcsweep.train("basic", treebank=data, out=folder / decoder, epochs=15, overrides=overrides)
    arcsweep.ensemble([folder / "transition", folder / "graph"], out=folder / "both")
    return folder


def blanked(trees, chance, columns=COLUMNS, seed=0):
    rng = random.Random(seed)
    return format_sentences(
        tree.annotated({c: ["_" if rng.random() < chance else v for v in tree.column(c)] for c in columns})
        for tree in trees
    )


def parsed(cli, tmp_path, model, text, *flags):
    result = cli("parse", model, *flags, stdin=text.encode())
    assert result.code == 0, result.err
    (tmp_path / "out").write_text(result.out)
    return read_trees(tmp_path / "out")  # which checks that each is a tree


@given(st.text("abAİß ", min_size=1), st.text("abA", min_size=1))
def test_a_rule_makes_the_lemma_that_it_came_from(form, lemma):
    rule = rule_of(form, lemma)
    assert rule is None or Rule(*rule.split("\t")).applied(form) == lemma


@pytest.mark.parametrize("name", ["transition", "both"])
def test_columns_are_filled_on_request_and_leave_the_tree_alone(work, name, cli, tmp_path):
    gold = read_trees(work / "data/small-ud-dev.conllu")
    text, model = blanked(gold, 1), work / name
    plain, filled = parsed(cli, tmp_path, model, text), parsed(cli, tmp_path, model, text, "--fill", "all")
    f1 = arcsweep.evaluate(work / "data/small-ud-dev.conllu", tmp_path / "out", align=True)["f1"]
    assert min(f1["upos"], f1["xpos"], f1["ufeats"], f1["lemmas"]) > 95
    assert blanked(filled, 1, COLUMNS[:4]) == format_sentences(plain)
    some = parsed(cli, tmp_path, model, text, "--fill", "Lemma, upos")
    assert format_sentences(some) == blanked(filled, 1, ["XPOS", "FEATS"])
    lists = arcsweep.load(model).parse(conllu.parse(text), fill=["all"])
    assert lists == conllu.parse(format_sentences(filled))


def test_a_new_word_gets_its_lemma_by_a_rule(work):
    dev = read_trees(work / "data/small-ud-dev.conllu")
    words = [
        [form[:3] + "qq" * (tag == "VERB") + form[3:] for form, tag in zip(t.forms, t.tags, strict=True)]
        for t in dev
    ]
    found = arcsweep.load(work / "graph").parse(words, fill="lemma")
    verbs = [word for sentence in found for word in sentence if "qq" in word["form"]]
    assert sum(word["lemma"] + "ed" == word["form"] for word in verbs) > 0.8 * len(verbs) > 20


def test_members_vote_by_weight_and_by_how_sure_they_are():
    members = [{"UPOS": [Guess(tag, chance)]} for tag, chance in [("A", 0.9), ("B", 0.6), ("B", 0.6)]]
    assert voted([*members, {}], [0.25] * 4)["UPOS"][0].value == "B"
    assert voted(members, [0.44, 0.28, 0.28])["UPOS"][0].value == "A"


def test_a_model_says_which_columns_it_has_not_learned(cli, model, small):
    dev, old = small / "small-ud-dev.conllu", ROOT / "tests/stored/format-1/model"
    assert cli("parse", model, dev, "--fill", "lemma").refused("cannot fill LEMMA", "lemma_loss")
    assert cli("parse", model, dev, "--fill", "pos").refused("upos, xpos, feats and lemma")
    for own in (model, old):
        result = cli("parse", own, dev, "--fill", "all")
        assert result.code == 0 and "XPOS, FEATS, LEMMA" in result.err


@pytest.mark.parametrize("name", ["transition", "graph", "both"])
def test_all_that_is_annotated_is_kept_even_where_the_model_disagrees(work, name, cli, tmp_path):
    rng, odd = random.Random(1), []
    for tree in read_trees(work / "data/small-ud-dev.conllu"):
        order = rng.sample(range(1, len(tree) + 1), len(tree))
        heads = {word: rng.choice(order[:n]) if n else 0 for n, word in enumerate(order)}
        heads = [heads[word] for word in sorted(heads)]
        labels = {"DEPREL": ["new:one" if head else "root" for head in heads], "UPOS": ["X"] * len(tree)}
        odd.append(tree.annotated({"HEAD": heads, **labels}))
    text, flags = blanked(odd, 0.5), ["--keep-annotated", "--fill", "all"]
    found = format_sentences(trees := parsed(cli, tmp_path, work / name, text, *flags))
    for before, after in zip(text.split("\n"), found.split("\n"), strict=True):
        assert all(a in ("_", b) for a, b in zip(before.split("\t"), after.split("\t"), strict=True))
    assert all((h == 0) == (d == "root") for t in trees for h, d in zip(t.heads, t.deprels, strict=True))
    lists = arcsweep.load(work / name).parse(conllu.parse(text), keep_annotated=True, fill="all")
    assert lists == conllu.parse(found)
    bare = blanked(odd, 1)
    assert parsed(cli, tmp_path, work / name, bare, "--keep-annotated") == parsed(
        cli, tmp_path, work / name, bare
    )


@pytest.mark.parametrize(
    ("arcs", "said"),
    [
        ("2/_ 1/_ _/_", "line 2: the heads form a cycle"),
        ("_/_ 2/_ _/_", "line 3: the heads form a cycle"),
        ("0/_ _/_ 0/_", "line 4: a second root"),
        ("_/_ 7/_ _/_", "line 3: HEAD 7 is out of range"),
        ("_/_ 1/root _/_", "line 3: DEPREL is root, but HEAD is not 0"),
        ("0/_ _/_ _/root", "line 4: DEPREL is root, but word 1 is the root"),
        ("_/_ x/_ _/_", "line 3: HEAD is 'x'"),
    ],
)
def test_contradictions_are_refused_by_line(work, cli, arcs, said):
    rows = [f"{n}\tw\t_\t_\t_\t_\t{arc}\t_\t_".replace("/", "\t") for n, arc in enumerate(arcs.split(), 1)]
    text = "\n".join(["# a comment", *rows, ""])
    assert cli("parse", work / "graph", "--keep-annotated", stdin=text.encode()).refused(said)


def test_a_longer_ending_outweighs_a_commoner_one_and_an_unknown_one_gets_the_overall_chances():
    endings = Endings([("cats", "N"), ("dogs", "N"), ("rats", "N"), ("bless", "V"), ("dress", "V")])
    likeliest = [next(iter(endings.chances(form))) for form in ("press", "pens", "run", "")]
    assert likeliest == ["V", "N", "N", "N"]
    assert endings.chances("run") == {"N": 3 / 7, "V": 2 / 7} and Endings([]).chances("any") == {}
