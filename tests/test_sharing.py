"""A model in someone else's hands: served, in spaCy, over many files, and with its card."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import tomllib
import urllib.error
import urllib.parse
import urllib.request
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from udapi.core.document import Document
from udapi.tool.udpipeonline import UDPipeOnline

import arcsweep
from arcsweep import _distribution, _documents
from arcsweep.serving.engine import Engine, Job
from parser.data.conllu.reading import read_trees
from parser.data.conllu.tokens import raw_text
from parser.model.predictor import Request
from parser.text.offsets import spans_in
from tests.parser.text.test_text import assert_valid
from tests.support import INPUTS, ROOT, SET_TINY, TINY, run, split_of, started, with_morphology, without

MARKUP = "<script>alert(1)</script> <img/src=x> {{7*7}} </textarea> &amp;"
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@pytest.fixture(scope="module")
def treebank(tmp_path_factory, small):
    folder = with_morphology(small, tmp_path_factory.mktemp("ud-2.16", numbered=False) / "UD_Small-Test")
    (folder / "README.md").write_text("# Summary\n\nLicense: CC BY-SA 4.0\n")
    return folder


@pytest.fixture(scope="module")
def reader(tmp_path_factory, treebank):
    """A model with a tokeniser, which fills every column."""
    folder = tmp_path_factory.mktemp("shared") / "reader"
    arcsweep.train(treebank=treebank, out=folder, epochs=8, overrides=TINY, tokenizer=True)
    return folder


@pytest.fixture(scope="module")
def story(treebank):
    return raw_text(read_trees(split_of(treebank, "dev")))


@pytest.fixture(scope="module")
def server(reader, model):
    """Without the libraries that the light wheel lacks."""
    program = without("ray", "mlflow", "optuna", "matplotlib", "pandas", "scipy", "transformers", "gensim")
    with started(
        "serve",
        reader,
        model,
        "--port",
        0,
        program=program,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        yield process.stdout.readline().strip()
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60) == ("", "") and process.returncode == 130


def ask(address, body=None, headers=None, **fields):
    body = body or (urllib.parse.urlencode(fields).encode() if fields else None)
    try:
        with OPENER.open(urllib.request.Request(address, body, headers or {})) as reply:
            return json.load(reply)
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def parsed(cli, model, text, kind, *flags):
    return cli("parse", model, "--input", kind, *flags, stdin=text.encode()).out


def test_udapi_gets_what_parse_gives(server, reader, story, cli, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    client, expected = UDPipeOnline("reader", server=server), Document()
    assert client.list_models() == ["reader", "model"]
    expected.from_conllu_string(parsed(cli, reader, story, "text"))

    def cells(tree):
        return [
            (n.form, n.lemma, n.upos, n.xpos, str(n.feats), n.parent.ord, n.deprel) for n in tree.descendants
        ]

    root = Document().create_bundle().create_tree()
    root.text = story
    trees = client.tokenize_tag_parse_tree(root, resegment=True)
    assert list(map(cells, trees)) == list(map(cells, expected.trees)) and len(trees) > 20
    before = cells(trees[1])
    trees[1].flatten()
    client.tag_parse_tree(trees[1])
    assert cells(trees[1]) == before and client.segment_text(story) == [tree.text for tree in expected.trees]
    fields = {"data": story, "tokenizer": "", "tagger": "", "parser": ""}
    assert client.perform_request(fields) == parsed(cli, reader, story, "text")  # as a multipart form


def test_each_step_and_format_of_the_protocol(server, reader, treebank, cli):
    def result(**fields):
        return ask(f"{server}/process", **fields)["result"]

    def column(text, index):
        return [line.split("\t")[index] for line in text.splitlines() if line[:1].isdigit()]

    models = {"reader": ["tokenizer", "tagger", "parser"], "model": ["tagger", "parser"]}
    assert ask(f"{server}/models") == {"models": models, "default_model": "reader"}
    dev = split_of(treebank, "dev").read_text()
    assert result(data=dev, parser="") == parsed(cli, reader, dev, "conllu")
    assert column(result(data=dev, tagger=""), 6) == column(dev, 6)
    whole = result(data="the cook slept .\n", input="horizontal", tagger="", parser="")
    assert (
        whole
        == parsed(cli, reader, "the cook slept .", "lines")
        == result(data="the\r\ncook\nslept\n.\n", input="vertical", tagger="", parser="")
    )
    assert ask(f"{server}/process?data=the+cook+slept+.&input=horizontal&tagger&parser")["result"] == whole
    tokens = result(data=(text := "The  cook\nslept withthe cafe\u0301."), tokenizer="ranges")
    ranges = [
        misc.partition("TokenRange=")[2].split(":") for misc in column(tokens, 9) if "TokenRange" in misc
    ]
    assert "".join(text[int(start) : int(end)] for start, end in ranges) == "".join(text.split())
    assert set(column(tokens, 6)) == {"_"} and result(data="", tokenizer="", parser="") == ""


def test_a_bad_request_gets_its_reason_and_harms_no_other(server):
    process = f"{server}/process"
    for fields, said in [
        ({"model": "other", "data": ""}, "This server has: reader, model"),
        ({"tagger": ""}, "`data` is missing"),
        ({"data": "plain words", "parser": ""}, "data, line 1"),
        ({"data": b"caf\xe9", "tokenizer": ""}, "not UTF-8"),
        ({"data": "a", "tokenizer": "", "model": "model"}, "no tokeniser"),
        ({"data": "a", "output": "matxin"}, "`output`"),
    ]:
        status, reason = ask(process, **fields)
        assert status == 400 and said in reason
    assert ask(process, b"{}", {"Content-Type": "application/json"})[0] == 400
    assert ask(process, data="a " * 2**21, input="horizontal")[0] == 413
    assert ask(process, iter([b"data=" + b"a" * 2**20] * 5))[0] == 413  # with no length given
    assert ask(f"{server}/models", headers={"Host": "example.org"})[0] == 400
    assert (
        ask(process, data="a b\n" * 300_000 + "\0", input="horizontal")[0] == 400
    )  # over Starlette's own limit


def test_many_clients_each_get_their_own_reply(server, reader, story, cli):
    texts = [" ".join(story.split()[start : start + 5 + start]) for start in range(32)]
    with ThreadPoolExecutor(16) as pool:
        replies = pool.map(
            lambda text: ask(f"{server}/process", data=text, input="horizontal", tagger="", parser=""), texts
        )
    parser = arcsweep.load(reader)
    assert [reply["result"] for reply in replies] == [
        parser._parsed_text(text, "lines", Request()) for text in texts
    ]


def test_a_request_without_end_holds_up_no_other_and_stops_with_its_client(model):
    engine, parser, request = Engine(), arcsweep.load(model), Request()
    [sentence, *_] = read_trees(INPUTS / "clean.conllu")
    endless = Job(parser, request, iter(lambda: sentence, None))
    engine.thread.start()
    engine.submit(endless)
    assert len(engine.submit(Job(parser, request, iter([sentence] * 3))).result(60)) == 3 and endless.parsed
    endless.result.cancel()
    engine.submit(Job(parser, request, iter([]))).result(60)
    count = len(endless.parsed)
    engine.submit(Job(parser, request, iter([sentence]))).result(60)
    engine.stop()
    assert len(endless.parsed) == count


def test_the_page_shows_markup_as_text_and_asks_for_nothing_else(server, reader, cli, browser_page):
    page, events = browser_page, []
    for event in ("pageerror", "dialog", "request"):
        page.on(event, lambda what: events.append(what))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(server)
    page.fill("textarea", text := f"{MARKUP}\n( שלום עולם )")
    page.select_option("[name=input]", "horizontal")
    page.click("button")
    assert (
        page.locator(".word bdi").all_text_contents() == text.split() and page.input_value("textarea") == text
    )
    assert page.locator(".arc").count() == len(text.split()) and page.locator(".arc.marked").count()
    first, *_, last = (word.bounding_box()["x"] for word in page.locator("[dir=rtl] .word").all())
    assert first > last and page.evaluate("document.documentElement.scrollWidth") <= 360
    assert [what.url for what in events] == [f"{server}/"] * 2
    with page.expect_download() as download:
        page.click("#download")
    assert Path(download.value.path()).read_text() == parsed(cli, reader, text, "lines", "--confidence")


@pytest.mark.parametrize(
    "text", [" a\u00ad  b\r\n", "\ufeffcafe\u0301 \u200b x", "\x1b[31mred\x1b[0m 海\n鸟", "a \u200b"]
)
def test_tokens_are_found_in_the_text_as_it_was_written(reader, text):
    words = [word["form"] for tree in arcsweep.load(reader).parse(text, input="text") for word in tree]
    spans = list(spans_in(text, words))
    assert spans == sorted(spans) and all(start < end for start, end in spans)
    letters = ["".join(filter(str.isalpha, own)) for own in (text, "".join(text[a:b] for a, b in spans))]
    assert letters[0] == letters[1]


def test_a_spacy_pipeline_keeps_the_text_and_has_what_parse_gives(reader, story, tmp_path):
    import spacy
    from spacy.tokens import Doc

    nlp, parser = arcsweep.load_spacy(reader), arcsweep.load(reader)
    doc, trees = nlp(story), parser.parse(story, input="text")
    assert doc.text == story and len(list(doc.sents)) == len(trees)
    for sentence, tree in zip(doc.sents, trees, strict=True):
        words = [word for word in tree if isinstance(word["id"], int)]
        found = [
            (t.text, t.lemma_, t.pos_, t.dep_.lower(), 0 if t.head == t else t.head.i - sentence.start + 1)
            for t in sentence
        ]
        assert found == [(w["form"], w["lemma"], w["upos"], w["deprel"], w["head"]) for w in words]
    odd = ["", " ", "\n The  cook\tslept.\r\n\r\nA cafe\u0301\u00a0\u200bWITHTHE net. "]
    assert [doc.text for doc in nlp.pipe(odd)] == odd and nlp(odd[2]).has_annotation(
        "DEP", require_complete=True
    )
    own = spacy.blank("en")
    own.add_pipe("arcsweep", config={"model": str(reader)})
    given = own(Doc(own.vocab, words=["the", "cook", "slept", "."]))
    assert [t.dep_.lower() for t in given] == [
        w["deprel"] for w in parser.parse([[t.text for t in given]])[0]
    ]
    nlp.to_disk(tmp_path / "nlp")
    assert [t.head.i for t in spacy.load(tmp_path / "nlp")(story)] == [t.head.i for t in doc]


@pytest.fixture
def texts(story, tmp_path):
    (folder := tmp_path / "texts" / "old ones").mkdir(parents=True)
    for name, text in {
        "a.txt": story,
        "old ones/a.txt": story[:200],
        "empty.txt": "",
        "b.md": story[:99],
    }.items():
        (folder.parent / name).write_text(text)
    return folder.parent


def test_many_files_are_documents_that_can_be_joined(reader, texts, story, cli, monkeypatch):
    command = ["parse", reader, texts, "--input", "text"]
    assert cli(*command, "--out", "out").code == 0
    files = sorted(Path("out").rglob("*.conllu"))
    joined = "".join(file.read_text() for file in files)
    assert [str(file) for file in files] == [
        "out/a.conllu",
        "out/b.conllu",
        "out/empty.conllu",
        "out/old ones/a.conllu",
    ]
    assert (
        joined.count("# newdoc id = ") == 3
        and "# sent_id = old_ones_a-1\n" in joined
        and cli(*command).out == joined
    )
    assert_valid(joined)
    single = parsed(cli, reader, story, "text")
    assert files[0].read_text().replace("sent_id = a-", "sent_id = ") == f"# newdoc id = a\n{single}"
    monkeypatch.setattr(_documents, "SHARE_BYTES", 1)
    assert cli(*command, "--out", "two", "--threads", 2).code == 0
    assert "".join(file.read_text() for file in sorted(Path("two").rglob("*.conllu"))) == joined
    assert (
        cli("parse", reader, "out", "--out", "again").code == 0
        and Path("again/a.conllu").read_text() == files[0].read_text()
    )


def test_a_bad_file_is_named_and_a_second_run_goes_on_and_overwrites_nothing(reader, model, texts, cli):
    (texts / "bad.txt").write_bytes(b"A good line.\n\n" * 3000 + b"caf\xe9")
    command = ["parse", reader, texts, "gone.txt", "--input", "text", "--out", "out"]
    assert cli(*command).refused("2 of 6 files", "bad.txt, line 6001", "gone.txt: No such file")
    assert Path("out/texts/empty.conllu").exists() and not list(Path("out").rglob("*bad*"))
    Path("out/texts/a.conllu").write_text("corrected")
    for file in (texts / "bad.txt", Path("gone.txt")):
        file.write_text("A good line.")
    os.utime(texts / "a.txt", (time.time() + 9,) * 2)
    assert "a.txt has changed since" in cli(*command).err and Path("out/texts/bad.conllu").exists()
    assert Path("out/texts/a.conllu").read_text() == "corrected"
    assert cli(*command, "--confidence").refused("another model or other flags")
    assert cli("parse", reader, texts, "--input", "text", "--out", texts).refused("--out is the input")
    assert cli("parse", reader, texts / "a.txt", texts / "old ones/a.txt", "--input", "text").refused(
        "would both be"
    )


def test_the_card_credits_every_source_and_names_no_path(reader, treebank, other, cli, tmp_path):
    extra = shutil.copy(split_of(other, "train"), tmp_path / "mine.conllu")
    assert (
        cli(
            "train",
            "--from",
            reader,
            "--train",
            extra,
            "--dev",
            split_of(treebank, "dev"),
            "--out",
            tmp_path / "m",
            "--epochs",
            1,
        ).code
        == 0
    )
    card = Path("m/README.md").read_text()
    assert (
        "| treebank, through its parent | UD\\_Small-Test | 2.16 | " in card
        and "words | CC BY-SA 4.0 |" in card
    )
    assert "| treebank | mine |  |" in card and "not stated" in card and "--input text" in card
    assert "LEMMA (" in card and "words a second" in card and "--from reader --train mine.conllu" in card
    assert str(tmp_path.parent) not in card + Path("m/about.json").read_text()


def test_eval_gives_each_relation_and_column_and_draws_the_wrong_trees(reader, treebank, cli, browser_page):
    Path("gold").write_text(
        "1\t<b>\ta\tX\t_\tA=1|B=2\t2\tdet\t_\t_\n2\tb\tb\tX\t_\t_\t0\troot\t_\t_\n3\tc\tc\tX\t_\t_\t2\tdet:x\t_\t_\n\n"
    )
    Path("ours").write_text(
        Path("gold").read_text().replace("det:x", "obj").replace("A=1|B=2", "B=2|A=1").replace("c\tc", "c\td")
    )
    found = cli("eval", "gold", "ours", "--report", "page.html", "--json").json
    assert found["columns"] == pytest.approx({"upos": 100, "feats": 100, "lemma": 200 / 3})
    assert found["relations"][0] == pytest.approx(
        {"relation": "det", "gold": 2, "predicted": 1, "precision": 100, "recall": 50, "f1": 200 / 3}
    )
    assert [own["relation"] for own in found["relations"]] == ["det", "root", "obj"]
    browser_page.goto(Path("page.html").absolute().as_uri())
    assert browser_page.locator("#confusions td").all_text_contents() == ["det", "obj", "right", "1"]
    assert browser_page.locator(".arc.marked").all_text_contents() == ["det:x", "obj"]
    assert browser_page.locator(".word bdi").first.text_content() == "<b>"
    assert cli("eval", "gold", "ours", "--report", "gold").refused("already exists")


def test_the_light_wheel_has_the_same_code_and_says_what_to_install_for_the_rest(tmp_path, cli, monkeypatch):
    full, light = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"] for folder in (ROOT, ROOT / "light")
    )
    assert light["version"] == full["version"] and set(light["dependencies"]) < set(full["dependencies"])
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT / "light"]
    subprocess.run(build, check=True, capture_output=True)
    held = zipfile.ZipFile(next(tmp_path.glob("arcsweep_parse-*.whl"))).namelist()
    assert {"arcsweep/serving/app.py", "reports/rendering/templates/serve.html"} < set(held) and not any(
        "__pycache__" in name for name in held
    )
    monkeypatch.setattr(_distribution, "is_light", lambda: True)
    for command in (["auto", "--treebank", "demo"], ["status", "runs"], ["train", "--out", "m", *SET_TINY]):
        assert cli(*command).refused("pip install .")
    program, clean = (
        without("ray", "mlflow", "optuna", "matplotlib", "pandas", "scipy"),
        INPUTS / "clean.conllu",
    )
    assert run("eval", clean, clean, "--report", tmp_path / "page.html", program=program).code == 0
