"""CoNLL-U as users save it, through every command that reads it."""

import io
import os
import shutil
import unicodedata
from itertools import count, islice

import conllu
import pytest

import arcsweep
from parser.data.conllu.reading import read_trees, sentences_of
from parser.data.conllu.sentences import MAX_WORDS, format_sentences
from tests.support import INPUTS, SET_TINY, model_in, run

CLEAN = INPUTS / "clean.conllu"
TEXT = CLEAN.read_text(encoding="utf-8")


def each(pattern):
    return pytest.mark.parametrize("path", sorted(INPUTS.glob(pattern)), ids=lambda path: path.name)


def train_on(cli, path, out="m"):
    data = "--train", path, "--dev", path, "--keep-overlap"
    return cli("train", *data, "--out", out, "--epochs", 1, *SET_TINY, "--json")


def without_trees(text):
    rows = [line.split("\t") for line in text.split("\n")]
    return [row[:6] + row[8:] if row[0].isdigit() else row for row in rows]


@each("same-*")
def test_a_file_saved_another_way_gives_the_same_results(cli, model, path, tmp_path):
    assert (
        cli("parse", model, path)
        == cli("parse", model, CLEAN)
        == cli("parse", model, stdin=path.read_bytes())
    )
    assert cli("eval", path, CLEAN, "--json").json == cli("eval", CLEAN, path, "--json").json
    assert cli("eval", path, CLEAN, "--json").json["las"] == 100
    for source, out in [(path, "a"), (CLEAN, "b")]:
        assert train_on(cli, shutil.copy(source, "t"), out).code == 0
    for name in ("model.json", "weights.safetensors"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


@each("keep-*")
def test_parse_changes_only_the_trees_of_ordinary_words(cli, path, tmp_path):
    assert train_on(cli, path).code == 0
    parsed, original = cli("parse", "m", path).out, path.read_text(encoding="utf-8")
    assert without_trees(parsed) == without_trees(original)
    (tmp_path / "parsed").write_text(parsed, encoding="utf-8")
    words = sum(line.split("\t")[0].isdigit() for line in original.splitlines())
    assert cli("eval", path, "parsed", "--json").json["words"] == words


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("cycle", "cycle"),
        ("head-out-of-range", "out of range"),
        ("no-heads", "HEAD is '_'"),
        ("two-roots", "second root"),
    ],
)
def test_a_broken_tree_is_parsed_but_not_trained_on_or_trusted(cli, model, name, fault):
    path = INPUTS / f"parse-only-{name}.conllu"
    assert without_trees(cli("parse", model, path).out) == without_trees(path.read_text(encoding="utf-8"))
    for result in (train_on(cli, path), cli("eval", path, path), cli("sweep", "--train", path)):
        assert result.refused(f"{path}, line ", fault)


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("latin-1", 2, "UTF-8"),
        ("missing-blank-line", 6, "blank line"),
        ("short-row", 9, "10 tab"),
        ("spaces-for-tabs", 2, "not spaces"),
    ],
)
def test_a_malformed_file_is_refused_everywhere(cli, model, name, line, cause, tmp_path):
    path = INPUTS / f"refuse-{name}.conllu"
    for result in (
        cli("parse", model, path),
        cli("eval", path, CLEAN),
        cli("eval", CLEAN, path),
        train_on(cli, path),
        cli("sweep", "--train", CLEAN, "--dev", path),
        cli("final", "default", "--train", CLEAN, "--test", path, "--out", "f"),
    ):
        assert result.refused(f"{path}, line {line}:", cause)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT.encode("utf-16"), "line 1: not UTF-8"),
        (TEXT.replace("nsubj", "_").encode(), "line 2: DEPREL"),
        (TEXT.replace("nsubj", "nsubj ").encode(), "line 2: DEPREL"),
        (TEXT.replace("3\tnets", "4\tnets").encode(), "line 4: expected word ID 3"),
        (TEXT.replace("nets", "").encode(), "line 4: FORM is empty"),
        (TEXT.replace("\t0\troot", "\t2\troot").encode(), "line 3: the heads form a cycle"),
        (b"# nothing\n", "holds no sentences"),
    ],
)
def test_other_faults_are_named(cli, tmp_path, content, cause):
    (tmp_path / "f").write_bytes(content)
    assert cli("eval", "f", "f").refused(cause)


def test_odd_but_valid_text_is_kept(cli, model):
    text = "# newdoc\n\n" + TEXT.replace("nets", "a\u2028b\x85c\x0cd") + "# the end\n\n"
    assert without_trees(cli("parse", model, stdin=text.encode()).out) == without_trees(text)
    assert cli("parse", model, stdin=b"") == (0, "", "")


def test_joined_files_with_byte_order_marks_and_decomposed_letters_read_the_same(cli, model):
    joined = unicodedata.normalize("NFD", ("\ufeff" + TEXT) * 2)
    parsed = cli("parse", model, stdin=joined.encode()).out
    assert unicodedata.normalize("NFC", parsed) == cli("parse", model, CLEAN).out * 2
    assert (model_in(model).lexicon.encode(["ë", "e\u0308"])[:2].std(0) == 0).all()


def test_files_are_utf8_whatever_the_locale(cli, model):
    ascii_locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert (
        run("parse", model, input=CLEAN.read_bytes(), env=ascii_locale).out == cli("parse", model, CLEAN).out
    )


def test_a_relation_that_train_lacks_is_scored_as_wrong(cli, tmp_path):
    renamed = TEXT.replace("nsubj", "a").replace("obj", "b").replace("punct", "c").replace("det", "d")
    (tmp_path / "dev").write_text(renamed, encoding="utf-8")
    result = cli(
        "train", "--train", CLEAN, "--dev", "dev", "--keep-overlap", "--out", "m", *SET_TINY, "--json"
    ).json
    assert result["dev"]["las"] <= 100 * 2 / 7 < result["dev"]["uas"]


def test_the_root_is_labelled_as_train_labels_it(cli, tmp_path):
    (tmp_path / "t").write_text("1\tHi\t_\t_\t_\t_\t0\tPRED\t_\t_\n", encoding="utf-8")
    assert train_on(cli, "t").code == 0
    rows = [line.split("\t") for line in cli("parse", "m", CLEAN).out.splitlines() if "\t" in line]
    assert {(row[6] == "0", row[7]) for row in rows} == {(True, "PRED"), (False, "dep")}


def test_parse_streams_and_refuses_an_endless_sentence_at_the_limit(model):
    parser = model_in(model)
    endless_file = (line for _ in count() for line in io.StringIO(TEXT))
    assert len(list(islice(parser.parse(sentences_of(endless_file, "f")), 3))) == 3
    endless_sentence = (f"{n}\tword" + "\t_" * 8 for n in count(1))
    with pytest.raises(arcsweep.InputError, match=f"line {MAX_WORDS + 1}: .* more than {MAX_WORDS} words"):
        list(sentences_of(endless_sentence, "f"))


def test_the_python_api_takes_words_or_token_lists_and_changes_neither(cli, model):
    path = INPUTS / "keep-multiword-token.conllu"
    (tokens,), (expected,) = (
        conllu.parse(t) for t in (path.read_text(encoding="utf-8"), cli("parse", model, path).out)
    )
    before = tokens.serialize()
    parsed, from_words, empty = arcsweep.load(model).parse([tokens, ["Boats", "do", "n't", "wait"], []])
    assert parsed == expected and tokens.serialize() == before and empty == []
    assert [word["head"] for word in from_words] == [t["head"] for t in expected if isinstance(t["id"], int)]
    with pytest.raises(arcsweep.InputError, match="list of words"):
        arcsweep.load(model).parse(["Boats wait"])


def test_a_damaged_or_newer_model_is_named(cli, model, tmp_path):
    shutil.copytree(model, "m")
    (tmp_path / "m" / "weights.safetensors").write_bytes(b"cut")
    assert cli("parse", "m", CLEAN).refused("weights.safetensors is damaged")
    (tmp_path / "m" / "model.json").write_text('{"format": 99}')
    assert cli("parse", "m", CLEAN).refused("format 99", "Upgrade")
    assert cli("parse", "nowhere", CLEAN).refused("not a model folder")
    assert cli("parse", model, "nothing.conllu").refused("nothing.conllu: No such file")


def test_real_treebanks_are_written_back_byte_for_byte(treebanks):
    paths = list(treebanks.rglob("*-dev.conllu"))
    assert paths
    for path in paths:
        rewritten = (
            tree.annotated({"HEAD": [0] * len(tree), "DEPREL": ["x"] * len(tree)}).annotated(
                {"HEAD": tree.heads, "DEPREL": tree.deprels}
            )
            for tree in read_trees(path)
        )
        assert format_sentences(rewritten).encode() == path.read_bytes()
