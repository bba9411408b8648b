"""From plain text to CoNLL-U."""

import io
import shutil
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import arcsweep
from parser.data.conllu.reading import read_trees
from parser.data.conllu.tokens import raw_text, text_of, tokens_of
from parser.text import tokenizer as tokenizing
from parser.text import training
from parser.text.tokenizer import Tokenizer
from tests.support import SPEEDY, mlflow_runs, with_morphology, write_config


@pytest.fixture(scope="module")
def final(tmp_path_factory, small):
    folder = tmp_path_factory.mktemp("text")
    config = SPEEDY | {"epochs": 8, "upos_loss": 1, "morphology_loss": 0.5, "lemma_loss": 0.5}
    options = {"treebank": with_morphology(small, folder / "data"), "workspace": folder / "runs", "seeds": 1}
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(training, "EPOCHS", 1)
        result = arcsweep.final(
            write_config(folder / "c.yaml", config), out=folder / "f", tokenizer=True, **options
        )
    return folder, result


@pytest.fixture
def model(final):
    return final[0] / "f/seed-1/model"


def assert_valid(conllu):
    """By UD's own validator, at level 2."""
    command = [sys.executable, "-m", "udtools.cli", "--lang", "ud", "--level", "2"]
    done = subprocess.run(command, input=conllu.encode(), capture_output=True)
    assert done.returncode == 0 and b"PASSED" in done.stderr + done.stdout, done.stderr.decode()[-2000:]


def test_final_scores_from_raw_text_as_parse_and_eval_do(final, model, cli, tmp_path):
    folder, result = final
    gold = folder / "data/small-ud-test.conllu"
    (tmp_path / "raw.txt").write_text(raw_text(read_trees(gold)))
    parsed = cli("parse", model, "raw.txt", "--input", "text", "--fill", "all").out
    assert parsed == (folder / "f/seed-1/test-from-text.conllu").read_text() and "\twith the\t" not in parsed
    assert "-" in "".join(line.split("\t")[0] for line in parsed.splitlines() if line[:1].isdigit())
    (tmp_path / "parsed").write_text(parsed)
    f1 = cli("eval", gold, "parsed", "--align", "--json").json["f1"]
    assert f1["words"] > 95 and f1["sentences"] > 90 and f1["lemmas"] > 90
    assert (
        f1.items() <= result["runs"][0]["from_text"].items()
        and result["from_text"]["las"]["mean"] == f1["las"]
    )
    [run] = mlflow_runs(folder / "runs", "final")[1].values()
    assert run.data.metrics["test_from_text_las"] == f1["las"]
    assert "From raw text: Tokens" in cli("status", folder / "f").out


ODD = "Café 语言学。😀👩‍👩‍👧 «a»\u00a0b\tc\u2028d\x0ce # _ 1-2 a=b|c \\n\n\n\n# text = x\nwiththe end."


def test_output_is_valid_and_the_same_however_the_file_was_saved(model, cli):
    def parsed(content, kind="text"):
        return cli("parse", model, "--input", kind, "--fill", "all", "--confidence", stdin=content).out

    for kind in ("text", "lines"):
        clean = parsed(ODD.encode(), kind)
        assert_valid(clean)
        saved = unicodedata.normalize("NFD", ODD).replace("\n", "\r\n").encode("utf-8-sig")
        assert parsed(saved, kind) == clean
        texts = [line.removeprefix("# text = ") for line in clean.split("\n") if line.startswith("# text")]
        assert "".join("".join(texts).split()) == "".join(ODD.split())
        assert parsed(b"", kind) == parsed(b" \r\n\t\n", kind) == ""
        assert cli("parse", model, "--input", kind, stdin=ODD.encode("utf-16")).refused("line 1: not UTF-8")
    assert parsed(ODD.encode()).count("# newpar") == 2


@settings(max_examples=150)
@given(
    st.lists(
        st.sampled_from(["the", "cook", "withthe", ".", " ", " ", "\n", "\n\n", "语", "e\u0301", "x" * 70])
    )
)
def test_any_text_comes_back_whole_however_it_is_cut_into_chunks(final, parts):
    text = "".join(parts)
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(tokenizing, "CHUNK", 30)
        sentences = list(Tokenizer(final[0] / "f").sentences(io.StringIO(text), "text"))
    again = "".join(text_of(tokens_of(sentence)) for sentence in sentences)
    assert unicodedata.normalize("NFC", again).split() == unicodedata.normalize("NFC", text).split()


def test_one_long_line_is_read_a_part_at_a_time(model):
    text = io.StringIO("The cook sleeps. " * 600_000)
    first = next(Tokenizer(model).sentences(text, "text"))
    assert first.forms == ["The", "cook", "sleeps", "."] and text.tell() <= tokenizing.CHUNK


def test_python_and_mlflow_read_text_too(model, cli):
    import mlflow.pyfunc

    text = "The cook sleeps. The cook sleeps withthe spoon."
    expected = cli("parse", model, "--input", "text", "--fill", "all", stdin=text.encode()).out
    sentences = arcsweep.load(model).parse(text, input="text", fill="all")
    assert len(sentences) == 2 and "".join(sentence.serialize() for sentence in sentences) == expected
    served = mlflow.pyfunc.load_model(str(model))
    assert served.predict([text], params={"input": "text", "fill": "all"}) == [expected]
    assert served.predict("The cook sleeps .").count("\n") == 5
    with pytest.raises(arcsweep.InputError, match="input='text'"):
        arcsweep.load(model).parse(text)


def test_a_tokeniser_goes_along_into_ensembles_and_further_training(final, model, cli, tmp_path):
    assert cli("ensemble", model, model, "--out", "both").code == 0
    assert (
        cli("train", "--from", model, "--treebank", final[0] / "data", "--epochs", 1, "--out", "more").code
        == 0
    )
    for folder in ("both", "more"):
        assert "SpaceAfter=No" in cli("parse", folder, "--input", "text", stdin=b"The cook sleeps.").out


def test_what_is_missing_is_named(model, cli, tmp_path):
    long_line = b"1 of the many words that make up this long line of plain text, with no tab"
    for text in (b"The cook sleeps.\n", long_line.replace(b"1 of", b"One of")):
        assert cli("parse", model, stdin=text).refused("--input text")
    assert cli("parse", model, "--input", "txt").refused("conllu, text, lines")
    assert cli("parse", model, "--input", "lines", stdin=b"a\n" + b"a " * 5001).refused(
        "line 2", "5000 words"
    )
    file = shutil.copytree(model, tmp_path / "m") / training.TOKENIZER
    file.write_bytes(file.read_bytes()[:-99])
    assert cli("parse", "m", "--input", "text").refused("damaged")
    file.unlink()
    assert cli("parse", "m", "--input", "text").refused("--tokenizer", "--input lines")
    assert cli("parse", "m", "--input", "lines", stdin=b"a b\n\nc").out.count("# sent_id") == 2
