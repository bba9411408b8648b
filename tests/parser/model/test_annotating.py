"""Filling further columns, and keeping what an annotator has filled in."""

import random
import re
import shlex
from itertools import chain
from pathlib import Path

import conllu
import pytest
from hypothesis import given
from hypothesis import strategies as st

import arcsweep
from parser.data.conllu.reading import partial_trees, read_trees, sentences_of
from parser.data.conllu.sentences import NO_HEAD, format_sentences
from parser.data.lemmas import Rule, rule_of
from parser.model.endings import Endings
from parser.model.filling import Guess, voted
from parser.model.lemmatizer import Analysis, Lemmatizer
from tests.support import INPUTS, ROOT, SET_TINY, TINY, with_morphology

COLUMNS = ["LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL"]
LOSSES = {"upos_loss": 1, "morphology_loss": 1, "lemma_loss": 1}
SAMPLES = INPUTS / "annotating"


@pytest.fixture(scope="module")
def work(tmp_path_factory, small):
    folder = tmp_path_factory.mktemp("annotating")
    data = with_morphology(small, folder / "data")
    for decoder in ("transition", "graph"):
        overrides = TINY | LOSSES | {"decoder": decoder, "grafting": 0.2, "token_dropout": 0.2}
        arcsweep.train("basic", treebank=data, out=folder / decoder, epochs=15, overrides=overrides)
    arcsweep.ensemble([folder / "transition", folder / "graph"], out=folder / "both")
    return folder


def blanked(trees, chance, columns=COLUMNS, seed=0):
    rng = random.Random(seed)
    return format_sentences(
        tree.annotated({c: ["_" if rng.random() < chance else v for v in tree.column(c)] for c in columns})
        for tree in trees
    )


def with_arcs(arcs):
    rows = [f"{n}\tw\t_\t_\t_\t_\t{arc}\t_\t_".replace("/", "\t") for n, arc in enumerate(arcs.split(), 1)]
    return "\n".join(["# a comment", *rows, ""])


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


def test_a_model_says_why_it_cannot_fill_a_column_and_its_advice_works(cli, model, work):
    dev, old = work / "data/small-ud-dev.conllu", ROOT / "tests/stored/format-1/model"
    assert cli("parse", model, dev, "--fill", "pos").refused("upos, xpos, feats and lemma")
    assert cli("parse", model, dev, "--fill", "feats").refused("cannot fill FEATS: its treebank had no such")
    for own in (model, old):
        result = cli("parse", own, dev, "--fill", "all")
        assert result.code == 0 and "XPOS, FEATS, LEMMA" in result.err
    arcsweep.train("basic", treebank=work / "data", out="m", epochs=1, overrides=TINY)
    arcsweep.ensemble(["m", "m"], out="e")
    result = cli("parse", "e", dev, "--fill", "lemma,xpos")
    assert result.refused("cannot fill XPOS, LEMMA", "`morphology_loss` and `lemma_loss` at 0")
    [command] = re.findall("`arcsweep (.*?)`", result.err)
    assert cli(*shlex.split(command.replace("TREEBANK", str(work / "data")))).code == 0
    assert cli("parse", "NEW", dev, "--fill", "lemma,xpos").code == 0


@pytest.mark.parametrize("column", COLUMNS[:4])
def test_a_column_that_the_treebank_lacks_is_refused_though_its_loss_was_set(work, cli, column):
    Path("t").write_text(blanked(read_trees(work / "data/small-ud-dev.conllu"), 1, [column]))
    arcsweep.train("basic", train="t", dev="t", keep_overlap=True, out="m", epochs=1, overrides=TINY | LOSSES)
    result = cli("parse", "m", "t", "--fill", column)
    assert result.refused(f"cannot fill {column}: its treebank had no such") and "loss" not in result.err
    assert cli("parse", "m", "t", "--fill", ",".join(set(COLUMNS[:4]) - {column})).code == 0


def test_a_column_that_the_file_lacks_is_named(work, cli):
    text = b"# global.columns = ID FORM HEAD DEPREL\n1\tcook\t_\t_\n"
    assert "lacks LEMMA" in cli("parse", work / "graph", "--fill", "lemma", stdin=text).err


def tag_sets(trees):
    return {tags for tree in trees for tags in zip(*map(tree.column, COLUMNS[1:4]), strict=True)}


@pytest.mark.parametrize("name", ["graph", "both"])
@pytest.mark.parametrize("column", ["UPOS", "XPOS", "FEATS"])
def test_filled_cells_agree_with_a_cell_that_stays(work, name, column, cli, tmp_path):
    """Each word is given a verb's cell, which the model would choose for few."""
    gold, verb = (
        read_trees(work / "data/small-ud-dev.conllu"),
        {"UPOS": "VERB", "XPOS": "V", "FEATS": "Person=3"},
    )
    others = [own for own in COLUMNS[:4] if own != column]
    text = blanked([tree.annotated({column: [verb[column]] * len(tree)}) for tree in gold], 1, others)
    for fill, keep in [(",".join(others), False), ("all", True)]:
        found = parsed(cli, tmp_path, work / name, text, "--fill", fill, *["--keep-annotated"] * keep)
        assert tag_sets(found) == {tuple(verb.values())}
        lists = arcsweep.load(work / name).parse(conllu.parse(text), fill=fill, keep_annotated=keep)
        assert lists == conllu.parse(format_sentences(found))
    assert tag_sets(parsed(cli, tmp_path, work / name, text, "--fill", "all")) == tag_sets(gold)


def test_filled_cells_agree_with_a_taggers_upos(work, cli, tmp_path):
    """After one epoch, the heads would choose other tags than the tagger."""
    overrides, gold = TINY | LOSSES | {"tags": "predicted"}, read_trees(work / "data/small-ud-train.conllu")
    arcsweep.train("basic", treebank=work / "data", out="m", epochs=1, overrides=overrides)
    new = blanked([tree.annotated({"FORM": [f"q{form}q" for form in tree.forms]}) for tree in gold], 1)
    assert tag_sets(parsed(cli, tmp_path, "m", new, "--fill", "xpos,feats")) <= tag_sets(gold)


ENGLISH = """\
They they PRON PRP Case=Nom 2, thought think VERB VBD Tense=Past 0, so so ADV RB _ 2
My my PRON PRP$ Poss=Yes 2, thought thought NOUN NN Number=Sing 3, went go VERB VBD Tense=Past 0
The the DET DT Definite=Def 2, children child NOUN NNS Number=Plur 3, walked walk VERB VBD Tense=Past 0
They they PRON PRP Case=Nom 2, water water VERB VBP Tense=Pres 0, plants plant NOUN NNS Number=Plur 2
Rivers Rivers PROPN NNP Number=Sing 2, talked talk VERB VBD Tense=Past 0, . . PUNCT . _ 2
The the DET DT Definite=Def 2, water water NOUN NN Number=Sing 0, men man NOUN NNS Number=Plur 2"""


@pytest.fixture(scope="module")
def english(tmp_path_factory):
    """A model of a few invented, model-labelled sentences, in which some forms have two analyses."""
    folder, rows = tmp_path_factory.mktemp("english"), []
    for sentence in ENGLISH.split("\n"):
        for n, cells in enumerate(map(str.split, sentence.split(", ")), 1):
            rows.append("\t".join([str(n), *cells, "root" if cells[-1] == "0" else "dep", "_", "_"]))
        rows.append("")
    (file := folder / "train.conllu").write_text("\n".join(rows) + "\n")
    arcsweep.train(
        "basic", train=file, dev=file, keep_overlap=True, out=folder / "m", epochs=2, overrides=TINY | LOSSES
    )
    return folder


def analysis(model, form, **given):
    """The word's lemma, UPOS and XPOS."""
    tokens = conllu.TokenList([conllu.Token(id=1, form=form, **given)])
    [[word]] = arcsweep.load(model).parse([tokens], fill="all", keep_annotated=True)
    return word["lemma"], word["upos"], word["xpos"]


def test_a_given_cell_chooses_among_a_forms_analyses(english, cli, tmp_path):
    text = (SAMPLES / "pretagged.conllu").read_text()
    _, tree = parsed(cli, tmp_path, english / "m", text, "--fill", "lemma,xpos,feats")
    assert [tree.column(column)[1] for column in COLUMNS[:4]] == ["thought", "NOUN", "NN", "Number=Sing"]
    text = (SAMPLES / "xpos-only.conllu").read_text()
    [tree] = parsed(cli, tmp_path, english / "m", text, "--fill", "all", "--keep-annotated")
    assert tree.tags == ["PRON", "VERB", "DET", "NOUN", "PUNCT"]
    assert analysis(english / "m", "thought", lemma="think") == ("think", "VERB", "VBD")
    assert analysis(english / "m", "thought", lemma="thought") == ("thought", "NOUN", "NN")
    assert analysis(english / "m", "water", feats={"Mood": "Ind", "Tense": "Pres"})[2] == "VBP"


def test_a_word_in_capitals_gets_the_lemma_of_its_lower_case_form_unless_it_is_a_name(english):
    text = (SAMPLES / "capital-lemmas.txt").read_text()
    for sentence in arcsweep.load(english / "m").parse(text, input="lines"):
        assert [sentence[word]["lemma"] for word in (0, 1, 4)] == ["child", "go", "man"]
    assert analysis(english / "m", "WENT", upos="VERB")[0] == "go"
    assert analysis(english / "m", "JUMPED", upos="VERB")[0] == "jump"
    assert analysis(english / "m", "Went", upos="PROPN")[0] != "go"


def test_new_nouns_keep_their_capital_where_trains_do():
    german = Lemmatizer([Analysis("Hunde", "NOUN", [0], "Hund"), Analysis("Tage", "NOUN", [0], "Tag")])
    assert german.by_rule("Berge", "NOUN", {})[0] == "Berg"


@pytest.mark.parametrize("lacking", [["XPOS", "FEATS"], ["XPOS"], ["FEATS"], ["UPOS"]])
def test_a_sentence_that_lacks_a_column_teaches_nothing_about_it(english, cli, tmp_path, lacking):
    [tree] = read_trees(SAMPLES / "no-morphology-train.conllu")
    xpos, feats = "DT NNS VBD NNS .", "Definite=Def Number=Plur Tense=Past Number=Plur _"
    Path("t").write_text(
        blanked([tree.annotated({"XPOS": xpos.split(), "FEATS": feats.split()})], 1, lacking)
    )
    arcsweep.train(from_model=english / "m", train="t", dev="t", keep_overlap=True, out="m", epochs=1)
    text = (SAMPLES / "no-morphology-parse.txt").read_text()
    [found] = parsed(cli, tmp_path, "m", text, "--input", "lines")
    assert tag_sets([found]) <= tag_sets(read_trees(english / "train.conllu"))
    assert found.tags[1:5] == ["NOUN", "VERB", "DET", "NOUN"]  # as the other columns have taught it


@pytest.mark.parametrize("name", ["zero-heads", "chain-heads", "minus-one"])
def test_heads_that_a_tool_wrote_without_parsing_are_unannotated(work, cli, tmp_path, name):
    text = (SAMPLES / f"{name.replace('minus-one', 'zero-heads')}.conllu").read_text() * 2
    Path("in").write_text(text := text.replace("\t0\t", "\t-1\t") if name == "minus-one" else text)
    result = cli("parse", work / "graph", "in", "--keep-annotated")
    assert result.out == cli("parse", work / "graph", "in").out
    lists = arcsweep.load(work / "graph").parse(conllu.parse(text), keep_annotated=True)
    assert lists == conllu.parse(result.out)
    assert {head for tree in read_trees(Path("in"), partial=True) for head in tree.heads} == {NO_HEAD}
    Path("t").write_text((work / "data/small-ud-dev.conllu").read_text() + text)
    train = ["train", "--train", "t", "--out", "m", "--epochs", 1, *SET_TINY]
    assert cli(*train).refused("add --partial.")
    trained = cli(*train, "--partial")
    assert trained.code == 0
    for said in (result.err, trained.err):
        assert ("In 2 sentences, heads without relations" in said) == (name != "minus-one")


@pytest.mark.parametrize(
    ("arcs", "heads"),
    [
        ("0/_ 1/_", [0, 1]),
        ("0/root 1/_ 2/_", [0, 1, 2]),
        ("2/_ 0/_ 2/_", [2, 0, 2]),
        ("0/_ 0/root 2/obj 0/_", [NO_HEAD, 0, 2, NO_HEAD]),
    ],
)
def test_heads_that_an_annotator_may_have_meant_stay(arcs, heads):
    [tree] = partial_trees(sentences_of(with_arcs(arcs).split("\n"), "t"))
    assert tree.heads == heads


@pytest.mark.parametrize("keep", [False, True])
def test_an_earlier_confidence_goes_from_the_arcs_that_change(work, cli, tmp_path, keep):
    model, dev = work / "graph", (work / "data/small-ud-dev.conllu").read_text()
    earlier = parsed(cli, tmp_path, model, dev, "--confidence")
    text = blanked(earlier, 0.3, ["HEAD", "DEPREL"])
    found = format_sentences(parsed(cli, tmp_path, model, text, *["--keep-annotated"] * keep))
    cases = set()
    for old, new in zip(*(chain(*conllu.parse(own)) for own in (text, found)), strict=True):
        is_changed = (old["head"], old["deprel"]) != (new["head"], new["deprel"])
        others = {key: value for key, value in (old["misc"] or {}).items() if key != "Confidence"}
        assert new["misc"] == (others or None if is_changed else old["misc"])
        cases.add((is_changed, bool(others)))
    assert len(cases) == 4
    assert arcsweep.load(model).parse(conllu.parse(text), keep_annotated=keep) == conllu.parse(found)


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
        ("0/root _/_ 0/root", "line 4: a second root"),
        ("_/_ 7/_ _/_", "line 3: HEAD 7 is out of range"),
        ("_/_ 1/root _/_", "line 3: DEPREL is root, but HEAD is not 0"),
        ("0/_ _/_ _/root", "line 4: DEPREL is root, but word 1 is the root"),
        ("_/_ x/_ _/_", "line 3: HEAD is 'x'"),
    ],
)
def test_contradictions_are_refused_by_line(work, cli, arcs, said):
    assert cli("parse", work / "graph", "--keep-annotated", stdin=with_arcs(arcs).encode()).refused(said)


def test_a_longer_ending_outweighs_a_commoner_one_and_an_unknown_one_gets_the_overall_chances():
    endings = Endings([("cats", "N"), ("dogs", "N"), ("rats", "N"), ("bless", "V"), ("dress", "V")])
    likeliest = [next(iter(endings.chances(form))) for form in ("press", "pens", "run", "")]
    assert likeliest == ["V", "N", "N", "N"]
    assert endings.chances("run") == {"N": 3 / 7, "V": 2 / 7} and Endings([]).chances("any") == {}
