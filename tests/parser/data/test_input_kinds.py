"""Files as other tools, schemes and licences make them."""

import bz2
import gzip
import io
import lzma
import shutil
import zipfile

import conllu
import pytest
from udtools import udeval

import arcsweep
from parser.data.conllu.reading import read_trees
from parser.data.dataset import read_dataset
from parser.data.description import Data
from parser.data.treebank import Treebank
from parser.data.vectors import read_vectors
from tests.support import INPUTS, SET_TINY, set_tiny, trials_of, write_space

KINDS = INPUTS / "kinds"
TRAIN, DEV = KINDS / "clean-train.conllu", KINDS / "clean-dev.conllu"
QUICK = ["--epochs", 1, *SET_TINY]


def learn(out, train=TRAIN, dev=DEV, epochs=8, **overrides):
    return arcsweep.train(
        KINDS / "tiny.yaml", train=train, dev=dev, out=out, epochs=epochs, overrides=overrides
    )


def parsed(model, file):
    arcsweep.parse(model, file, out := io.BytesIO())
    return out.getvalue().decode()


def rows(text):
    return [line.split("\t") for line in text.splitlines() if line[:1].isdigit()]


def zipped(content, *others):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as files:
        for name in (*others, "folder/file.txt"):
            files.writestr(name, content)
    return archive.getvalue()


COMPRESSIONS = {
    "gz": gzip.compress,
    "xz": lzma.compress,
    "bz2": bz2.compress,
    "zip": lambda content: zipped(content, "__MACOSX/._file.txt"),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return learn(tmp_path_factory.mktemp("clean") / "model")


def test_an_upper_case_root_scores_as_a_lower_case_one(clean, tmp_path):
    dev = KINDS / "uppercase-ROOT-dev.conllu"
    upper = learn(tmp_path / "m", KINDS / "uppercase-ROOT-train.conllu", dev)
    assert [e["las"] for e in upper["epochs"]] == [e["las"] for e in clean["epochs"]]
    scores = [
        arcsweep.evaluate(gold, conllu.parse(parsed(result["model"], gold)))
        for gold, result in [(dev, upper), (DEV, clean)]
    ]
    relations = [sorted(str(row).lower() for row in own.pop("relations")) for own in scores]
    assert scores[0] == scores[1] and relations[0] == relations[1] and scores[0]["las"] > 90


@pytest.mark.parametrize("options", [{}, {"system": "arc-standard", "beam": 4, "grafting": 0.3}])
def test_several_root_relations_are_learned_and_one_may_also_be_another_words(tmp_path, options):
    for source in (TRAIN, DEV):
        blocks = source.read_text(encoding="utf-8").split("\n\n")
        blocks = [
            b.replace("\troot\t", "\tPRED\t" if b.count("\tsees\t") + b.count("\tmends\t") else "\tobj\t")
            for b in blocks
        ]
        (tmp_path / source.name).write_text("\n\n".join(blocks), encoding="utf-8")
    result = learn(tmp_path / "m", tmp_path / TRAIN.name, tmp_path / DEV.name, epochs=20, **options)
    gold, found = rows((tmp_path / DEV.name).read_text(encoding="utf-8")), rows(parsed(result["model"], DEV))
    roots = [(truth[7], guess[7]) for truth, guess in zip(gold, found, strict=True) if guess[6] == "0"]
    assert set(roots) == {("PRED", "PRED"), ("obj", "obj")}
    assert {row[7] for row in found if row[6] != "0"} & {"PRED", "obj"} == {"obj"}


@pytest.mark.parametrize(("name", "head"), [("plus-10-other-columns", 4), ("plus-11-columns", 6)])
def test_conllu_plus_gets_its_own_head_and_deprel_columns_filled(clean, name, head):
    file = KINDS / f"{name}-dev.conllu"
    given = file.read_text(encoding="utf-8")
    expected = rows(given)
    for row, plain in zip(expected, rows(parsed(clean["model"], DEV)), strict=True):
        row[head : head + 2] = plain[6:8]
    found = parsed(clean["model"], file)
    assert rows(found) == expected and found.count("global.columns") == 1
    assert arcsweep.evaluate(DEV, file)["las"] == 100


def test_a_sweep_splits_and_stores_conllu_plus_beside_conllu(without_ray, tmp_path):
    files = [KINDS / "plus-10-other-columns-dev.conllu", TRAIN]
    arcsweep.sweep(write_space(tmp_path), train=files, workspace=tmp_path, name="s", trials=1, epochs=1)
    stored = [tree for part in ("train", "dev") for tree in read_trees(tmp_path / f"s/data/{part}.conllu")]
    given = [tree for file in files for tree in read_trees(file)]
    assert sorted((t.forms, t.heads) for t in stored) == sorted((t.forms, t.heads) for t in given)
    assert trials_of(tmp_path / "s")[0].state == "complete"


def test_eight_columns_are_read_once_they_are_declared_as_the_message_says(clean, cli, tmp_path):
    file = KINDS / "conllx-8-columns-dev.conllu"
    refusal = cli("parse", clean["model"], file)
    assert refusal.refused("line 1", "# global.columns")
    (tmp_path / "declared").write_bytes(
        refusal.err[refusal.err.index("# global") :].encode() + file.read_bytes()
    )
    assert rows(parsed(clean["model"], "declared")) == [row[:8] for row in rows(parsed(clean["model"], DEV))]
    (tmp_path / "headless").write_text("# global.columns = ID FORM\n1\ta\n")
    assert cli("parse", clean["model"], "headless").refused("lacks HEAD")


def test_a_trailing_tab_changes_nothing(clean):
    assert parsed(clean["model"], KINDS / "trailing-tab-dev.conllu") == parsed(clean["model"], DEV)


def test_text_that_a_spreadsheet_has_quoted_is_refused_and_a_words_own_quotes_are_not(clean, cli, tmp_path):
    saved = (KINDS / "spreadsheet-dev.conllu").read_bytes()
    bare = b"".join(line for line in saved.splitlines(True) if b"#" not in line)
    for content in (saved, bare, DEV.read_bytes().replace(b"\t,\t,\t", b'\t","\t","\t')):
        assert cli("parse", clean["model"], stdin=content).refused("spreadsheet", "Save it as")
    own = b'# text = "a,b" "c"\n1\t"a,b"' + b"\t_" * 8 + b'\n2\t"c"' + b"\t_" * 8 + b"\n"
    assert [row[1] for row in rows(cli("parse", clean["model"], stdin=own).out)] == ['"a,b"', '"c"']


def test_las_ignores_the_subtypes_of_sud_as_the_official_scorer_does():
    files = [KINDS / "sud-dev.conllu", KINDS / "sud-dev-every-comp-wrong.conllu"]
    official = udeval.evaluate(*(udeval.load_conllu_file(str(file)) for file in files))
    assert arcsweep.evaluate(*files)["las"] == 100 * official["LAS"].f1 == 100


def test_withheld_words_are_refused_unless_the_tags_are_gold(cli):
    data = ["--train", KINDS / "text-underscored-train.conllu", *QUICK]
    for command in (["train", "--out", "m"], ["sweep"], ["final", "default", "--out", "f", "--test", DEV]):
        assert cli(*command, *data).refused("text-underscored-train.conllu, line", "withheld", "tags=gold")
    assert cli("train", "--out", "m", *data, "--set", "tags=gold").code == 0


def test_no_sentence_is_on_both_sides_of_a_split(without_ray, cli, tmp_path):
    twice = KINDS / "two-annotators-train.conllu"
    dataset = read_dataset(Data(train=twice))
    assert len(dataset.dev) == 12 and not dataset.record.overlap
    done = cli(
        "sweep", "--train", DEV, "--dev", twice, "--holdout", 0.5, "--trials", 1, "--name", "s", *QUICK
    )
    assert done.code == 0
    dev, holdout = (
        {t.wording for t in read_trees(tmp_path / f"runs/s/data/{s}.conllu")} for s in ("dev", "holdout")
    )
    assert dev and holdout and not dev & holdout


def test_a_sentence_without_a_tree_is_named(cli):
    file = KINDS / "some-sentences-unannotated-train.conllu"
    assert cli("train", "--out", "m", "--train", file).refused("line 44", "--partial")


def test_every_use_of_vectors_says_what_they_cover(without_ray, cli):
    data = ["--train", TRAIN, "--dev", DEV, *QUICK, "--vectors"]
    final = ["final", "default", "--out", "f", "--test", DEV, "--seeds", 1]
    for command in (["train", "--out", "m"], ["sweep", "--trials", 1], final):
        said = cli(*command, *data, KINDS / "keys-with-upos-suffix.vec").err
        assert "cover 0.0% of train's words. That is little" in said and "heron_NOUN" in said
    said = cli("train", "--out", "n", *data, KINDS / "word2vec-one-cut-key.txt").err
    assert "skipped 1 of 32 rows" in said and "The vectors cover" in said and "That is little" not in said


def test_binary_vectors_get_advice(cli, tmp_path):
    (tmp_path / "cc.bin").write_bytes(bytes(range(256)))
    refusal = cli("train", "--out", "m", "--treebank", "demo", "--vectors", "cc.bin")
    assert refusal.refused(".vec file", "gensim") and ".gz" not in refusal.err


@pytest.mark.parametrize("suffix", COMPRESSIONS)
def test_compressed_files_read_as_plain_ones(clean, cli, tmp_path, suffix):
    vectors = INPUTS / "vectors-no-header.txt"
    names = {"x-ud-train.conllu": TRAIN, "x-ud-dev.conllu": DEV, "v[1].vec": vectors}
    for name, file in names.items():
        (tmp_path / f"{name}.{suffix}").write_bytes(COMPRESSIONS[suffix](file.read_bytes()))
    shutil.copy(TRAIN, tmp_path / "x-ud-train.conllu")  # beside its compressed copy, it is read once
    found = [Treebank(tmp_path).read(split) for split in ("train", "dev")]
    assert [[t.lines for t in part] for part in found] == [
        [t.lines for t in read_trees(f)] for f in (TRAIN, DEV)
    ]
    assert read_vectors(tmp_path / f"v[1].vec.{suffix}", 9, ()).keys == read_vectors(vectors, 9, ()).keys
    dev = tmp_path / f"x-ud-dev.conllu.{suffix}"
    assert cli("parse", clean["model"], dev).out == parsed(clean["model"], DEV)
    assert cli("explain", clean["model"], dev, "--sentences", 1).code == 0
    dev.write_bytes(dev.read_bytes()[:-30])
    assert cli("eval", DEV, dev).refused(dev.name, "not a whole")


def test_a_zip_of_several_files_is_refused(cli, tmp_path):
    (tmp_path / "two.zip").write_bytes(zipped(DEV.read_bytes(), "other.conllu"))
    assert cli("eval", DEV, "two.zip").refused("holds 2 files")


def test_every_train_file_is_read(cli):
    done = cli(
        "train",
        "--out",
        "m",
        "--train",
        TRAIN,
        "--train",
        DEV,
        "--dev",
        DEV,
        "--keep-overlap",
        "--set=grafting=0",
        *QUICK,
        "--json",
    )
    words = sum(len(tree) for file in (TRAIN, DEV) for tree in read_trees(file))
    assert [epoch["train_words"] for epoch in done.json["epochs"]] == [words]
    assert f"Read 80 sentences with {words} words for training" in done.err
    assert "the last that `epochs` allows" in done.err


def test_training_says_when_patience_stopped_it(cli):
    done = cli(
        "train", "--out", "m", "--train", TRAIN, *set_tiny(lr=0.02, patience=1, warmup_batches=0), "--json"
    )
    assert done.json["stopped_by"] == "patience" and "of 30: dev LAS had not improved" in done.err


def test_final_leaves_the_gold_enhanced_graph_out(cli, tmp_path):
    test = INPUTS / "keep-empty-node.conllu"
    gold = rows(test.read_text(encoding="utf-8"))
    assert any("." in row[0] for row in gold) and any(row[8] != "_" for row in gold)
    [run] = cli(
        "final", "default", "--train", TRAIN, "--test", test, "--out", "f", "--seeds", 1, *QUICK, "--json"
    ).json["runs"]
    found = rows((tmp_path / run["predictions"]).read_text(encoding="utf-8"))
    assert [row[:2] + row[8:] for row in found] == [[*r[:2], "_", r[9]] for r in gold if "." not in r[0]]
    assert arcsweep.evaluate(test, run["predictions"])["las"] == run["las"]


def test_python_parses_to_a_path_and_scores_token_lists(model, tmp_path):
    arcsweep.parse(model, DEV, out := tmp_path / "parsed.conllu")
    assert out.read_text(encoding="utf-8") == parsed(model, DEV)
    gold = conllu.parse(DEV.read_text(encoding="utf-8"))
    guessed = arcsweep.load(model).parse(gold)
    assert arcsweep.evaluate(gold, guessed) == arcsweep.evaluate(DEV, out)
    assert arcsweep.compare(gold, guessed, DEV) == arcsweep.compare(DEV, out, DEV)
    guessed[1][2]["head"] = None
    with pytest.raises(arcsweep.InputError, match="`predicted`, sentence 2, word 3: HEAD"):
        arcsweep.evaluate(gold, guessed)
    for source, fault in [(out, "is the input"), (INPUTS / "refuse-short-row.conllu", "columns")]:
        with pytest.raises(arcsweep.InputError, match=fault):
            arcsweep.parse(model, source, out)
    assert out.read_text(encoding="utf-8") == parsed(model, DEV)
