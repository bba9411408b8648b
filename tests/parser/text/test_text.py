"""From plain text to CoNLL-U."""

import io
import re
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import conllu
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import arcsweep
from parser.data.conllu.reading import read_trees, sentences_of
from parser.data.conllu.tokens import raw_text, text_of, tokens_of
from parser.text import tokenizer as tokenizing
from parser.text import training
from parser.text.tokenizer import Tokenizer
from parser.text.visible import Passage, visible
from tests.support import INPUTS, SET_TINY, SPEEDY, mlflow_runs, with_morphology, write_config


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


def assert_valid(output):
    """By UD's own validator, at level 2."""
    command = [sys.executable, "-m", "udtools.cli", "--lang", "ud", "--level", "2"]
    done = subprocess.run(command, input=output.encode(), capture_output=True)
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
    assert re.search("From raw text: Tokens.*XPOS.*UFeats.*Lemmas.*BLEX", cli("status", folder / "f").out)


def test_final_gives_no_score_for_a_column_that_the_treebank_lacks(cli, small, monkeypatch):
    monkeypatch.setattr(training, "EPOCHS", 1)
    command = ["final", "default", "--treebank", small, "--tokenizer", "--out", "f", "--seeds", 1]
    [line] = re.findall("From raw text.*", cli(*command, "--epochs", 1, *SET_TINY).out)
    assert " ".join(re.findall(r"(\w+) [\d.]+", line)) == "Tokens Sentences Words UPOS UAS LAS CLAS"


ODD = "Café 语言学。😀👩‍👩‍👧 «a»\u00a0b\tc\u2028d\x0ce # _ 1-2 a=b|c \\n\n\n\n# text = x\nwiththe end."


def test_output_is_valid_and_the_same_however_the_file_was_saved(model, cli):
    def parsed(content, kind="text"):
        return cli("parse", model, "--input", kind, "--fill", "all", "--confidence", stdin=content).out

    for kind in ("text", "sentences", "lines"):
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
        st.sampled_from(["the", "cook", "withthe", ".", " ", " ", "\n", "\n\n", "λ", "e\u0301", "x" * 70])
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
    line = "The co\xadok slept 12\xa0000 \u200b ."
    rows = cli("parse", model, "--input", "lines", stdin=line.encode()).out.split("\n", 2)[2]
    assert served.predict(line) == rows and "\tco\xadok\tcook\t" in rows
    assert served.predict(text, params={"input": "sentences"}).count("# text") == 1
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
    assert cli("parse", model, "--input", "txt").refused("conllu, text, sentences, lines")
    assert cli("parse", model, "--input", "lines", stdin=b"a\n" + b"a " * 5001).refused(
        "line 2", "5000 words"
    )
    file = shutil.copytree(model, tmp_path / "m") / training.TOKENIZER
    file.write_bytes(file.read_bytes()[:-99])
    assert cli("parse", "m", "--input", "text").refused("damaged")
    file.unlink()
    assert cli("parse", "m", "--input", "text").refused("--tokenizer", "--input lines")
    assert cli("parse", "m", "--input", "lines", stdin=b"a b\n\nc").out.count("# sent_id") == 2


def test_the_advice_gives_any_model_a_tokeniser_and_its_training_shows_each_epoch(
    model, small, cli, monkeypatch
):
    monkeypatch.setattr(training, "EPOCHS", 1)
    assert cli("ensemble", model, model, "--out", "both").code == 0
    Path("both", training.TOKENIZER).unlink()
    [command] = re.findall("`arcsweep (.*?)`", cli("parse", "both", "--input", "sentences").err)
    trained = cli(*command.replace("TREEBANK", str(small)).split())
    assert re.search(r"Tokeniser epoch 1/1: dev F1 \d+\.\d\d for tokens", trained.err)
    shutil.copy(Path("NEW", training.TOKENIZER), "both")
    assert cli("parse", "both", "--input", "text", stdin=b"The cook sleeps .").out.count("\t") == 4 * 9


@pytest.fixture
def parse(model, cli):
    """By the command, which Python must agree with."""

    def parse(text, kind="text"):
        result = cli("parse", model, "--input", kind, stdin=text.encode())
        assert result.code == 0 and not result.err
        sentences = conllu.parse(result.out)
        assert arcsweep.load(model).parse(text, input=kind) == sentences
        return sentences

    return parse


def sample(name):
    return (INPUTS / "annotating" / name).read_text(encoding="utf-8")


def texts(sentences):
    return [sentence.metadata["text"] for sentence in sentences]


def forms(sentences):
    return [token["form"] for sentence in sentences for token in sentence]


def paragraphs(sentences):
    marked = ("\n" * ("newpar" in s.metadata) + text_of(tokens_of(as_read(s))) for s in sentences)
    return [paragraph.strip() for paragraph in "".join(marked).split("\n")[1:]]


def as_read(tokens):
    return next(sentences_of(tokens.serialize().split("\n"), "output"))


@pytest.mark.parametrize("kind", ["text", "sentences", "lines"])
def test_plain_text_gets_every_column_unless_some_are_named(model, parse, kind):
    [[_, cook, *_]] = filled = parse("The cook slept .", kind)
    assert (cook["lemma"], cook["upos"], cook["xpos"]) == ("cook", "NOUN", "N")
    parser = arcsweep.load(model)
    assert filled == parser.parse("The cook slept .", input=kind, fill="all")
    assert parser.parse("The cook slept .", input=kind, fill="upos")[0][1]["lemma"] == "_"
    assert parser.parse([["The", "cook", "slept", "."]])[0][1] == cook


def test_each_line_is_one_sentence_and_is_tokenised(parse):
    text = sample("sentence-per-line.txt")
    assert texts(parse(text, "sentences")) == text.splitlines()
    [two] = parse("The cook sleeps. The cook sleeps withthe spoon.", "sentences")
    assert forms([two])[3] == "." and "withthe with the" in " ".join(forms([two]))


@pytest.mark.parametrize("space", "\xa0\u202f\u2007")
def test_a_no_break_space_joins_a_word_of_a_line(parse, space):
    text = sample("no-break-space.txt").replace("\xa0", space)
    assert forms(parse(text, "lines")) == ["The", "bridge", "cost", "12 000", "euros", "."]
    assert forms(parse(f"{space}a{space} b{space}\n{space}\n", "lines")) == ["a", "b"]
    alone, copied = parse("1 000 000\nThe cook sleeps well .".replace(" ", space), "lines")
    assert (len(alone), len(copied)) == (1, 5)


def test_unicodes_separators_end_lines_and_paragraphs(parse):
    text = sample("paragraph-separator.txt")
    assert paragraphs(parse(text)) == text.splitlines()
    assert paragraphs(parse("The\u2028cook\u2028\u2028sleeps")) == ["The cook", "sleeps"]
    for kind in ("sentences", "lines"):
        assert texts(parse("a b\u2028c\u2029d\ne", kind)) == ["a b", "c", "d", "e"]


def test_a_line_break_is_no_space_in_a_script_without_spaces(parse):
    wrapped = sample("chinese-wrapped.txt")
    assert parse(wrapped) == parse(wrapped.replace("\n", ""))
    for joined in ("ひら\nがな", "ภาษา\nไทย", "说。\n“好”\n的", "北 \n  京"):
        assert Passage(joined).text == "".join(joined.split())
    for spaced in ("한국\n말", "the\ncook", "end.\n“Go”", "👍\n👍", "北 京"):
        assert Passage(spaced).text == spaced.replace("\n", " ")


@pytest.mark.parametrize("kind", ["text", "sentences", "lines"])
def test_invisible_characters_stay_and_change_no_analysis(parse, kind):
    text = sample("invisible.txt") + sample("soft-hyphens.txt")
    text = f"\u200e\n{text}The c\u200dook\u2060 sleeps with\xadthe\ufeff \x1b[32mspoon\x07.\n\n\u200f\n"
    invisible = re.compile("[\u200b\xad\u200d\u200e\u200f\u2060\ufeff\x07]|\x1b.32m")
    found = parse(text, kind)
    assert "".join("".join(texts(found)).split()) == "".join(text.split())
    without = invisible.sub("", text.replace("\xad\n", "") if kind == "text" else text)
    assert [invisible.sub("", s.serialize()) for s in found] == [s.serialize() for s in parse(without, kind)]


def test_joiners_that_a_script_needs_reach_the_model():
    flag = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
    persian = "می\u200cخواهم", "۱۰\u200cها"  # noqa: RUF001
    for word in (*persian, "क्\u200dष", "അവന്\u200d", "👩🏿\u200d🍳", "❤\ufe0f", flag):
        assert visible(word) == visible(f"\u200b{word}\u200e") == Passage(word).text == word


def test_no_token_ends_inside_a_grapheme_cluster(model, parse, monkeypatch):
    assert any("👍🏿" in form for form in forms(parse(sample("emoji.txt"))))
    # The worst tokeniser there is: each code point is a sentence
    each = lambda _, text: ([(character, [])] for character in text if character.strip())  # noqa: E731
    monkeypatch.setattr(Tokenizer, "_by_udpipe", each)
    clusters = ["a", "👍🏿", "🇩🇪", "🇫🇷", "👩\u200d👩\u200d👧", "q\u0301", "கு", "."]
    assert forms(parse("".join(clusters))) == forms(parse("".join(clusters), "sentences")) == clusters


def test_the_words_of_a_multiword_token_keep_its_letters(parse, monkeypatch):
    words = {"FBI's": ["Fbi", "'s"], "NASA's": ["NASa", "'s"], "İSTE": ["is", "te"], "Du": ["De", "le"]}
    by_spaces = lambda _, text: [[(form, words.get(form, [])) for form in text.split()]]  # noqa: E731
    monkeypatch.setattr(Tokenizer, "_by_udpipe", by_spaces)
    found = " ".join(forms(parse(sample("multiword-case.txt") + "İSTE Du")))
    assert found == "The FBI's FBI 's report surprised NASA's NASA 's engineers. İSTE İS TE Du De le"


def test_conllu_is_not_read_as_plain_text(model, cli, parse):
    broken = INPUTS / "annotating/text-comment-line-break.conllu"
    for file in (broken, INPUTS / "clean.conllu", INPUTS / "kinds/plus-10-other-columns-dev.conllu"):
        for kind in ("text", "sentences", "lines"):
            assert cli("parse", model, file, "--input", kind).refused("this is CoNLL-U", "--input conllu")
    for text in (broken.read_bytes(), broken.read_bytes().replace(b"\nat noon", b"\n\n12 noon")):
        result = cli("parse", model, stdin=text)
        assert result.refused("`# text` runs over several lines") and "--input" not in result.err
    assert len(forms(parse("\t".join("1234567890"), "lines"))) == 10  # a table is text
