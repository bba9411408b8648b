import io
import shutil
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from parser.data.conllu.sentences import format_sentences
from parser.data.dataset import read_dataset
from parser.data.description import Data
from parser.data.treebank import Treebank, checksum
from parser.errors import InputError
from tests.support import INPUTS, SET_TINY


def ids(sentences):
    return [sentence.lines[0] for sentence in sentences]


def test_train_may_come_in_parts(demo, tmp_path):
    train = Treebank(demo).read("train")
    for name, part in (("b", train[100:]), ("a", train[:100])):
        (tmp_path / f"x-ud-train-{name}.conllu").write_text(format_sentences(part), encoding="utf-8")
    (tmp_path / "._x-ud-train-a.conllu").write_bytes(b"\x00\x05\x16\x07")  # as macOS leaves beside files
    assert (
        checksum(Treebank(tmp_path).read("train"))
        == checksum(train)
        == checksum(Treebank("demo").read("train"))
    )
    shutil.copy(demo / "demo-ud-train.conllu", tmp_path)
    with pytest.raises(InputError, match="several treebanks"):
        Treebank(tmp_path).read("train")


def test_without_a_dev_file_a_seeded_tenth_is_held_out_and_the_output_says_so(cli, demo):
    path = demo / "demo-ud-train.conllu"
    whole, part = (read_dataset(Data(train=path, train_fraction=share)) for share in (1, 0.2))
    assert (len(whole.train), len(whole.dev)) == (450, 50) and not set(ids(whole.train)) & set(ids(whole.dev))
    assert ids(part.dev) == ids(whole.dev) and len(part.train) == 90
    assert set(ids(part.train)) < set(ids(whole.train))
    assert "held out" in cli("train", "--train", path, "--out", "m", "--epochs", 1, *SET_TINY).err


def test_the_demo_has_real_attachment_ambiguity():
    with_near = {
        tree.deprels[head - 1]
        for tree in Treebank("demo").read("train")
        for form, head in zip(tree.forms, tree.heads, strict=True)
        if form == "near"
    }
    assert with_near == {"obl", "nmod"}


def test_missing_data_is_named(cli, tmp_path):
    assert cli("train", "--out", "m").refused("--treebank")
    assert cli("train", "--out", "m", "--treebank", "nowhere").refused("nowhere is not a folder")
    assert cli("train", "--out", "m", "--treebank", tmp_path).refused("has no *-ud-train*.conllu")
    assert cli("final", "default", "--out", "m", "--train", INPUTS / "clean.conllu").refused("--test")
    assert cli("train", "--out", "m", "--treebank", "demo", "--train-fraction", 0).refused("--train-fraction")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def mirror(tmp_path_factory):
    """A local server, laid out as GitHub is, with UD_Tiny-Test 2.16 and 2.19, and a cut-off 2.15."""
    root, archive = tmp_path_factory.mktemp("mirror"), io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        for name in (
            "xx-ud-train.conllu",
            "README.md",
            "stats.xml",
            "not-to-release/a.conllu",
            "../b.conllu",
        ):
            files.writestr(f"UD_Tiny-Test-r2.16/{name}", (INPUTS / "clean.conllu").read_bytes())
    tags = root / "UD_Tiny-Test/archive/refs/tags"
    tags.mkdir(parents=True)
    (tags / "r2.16.zip").write_bytes(archive.getvalue())
    (tags / "r2.19.zip").write_bytes(archive.getvalue())
    (tags / "r2.15.zip").write_bytes(archive.getvalue()[:300])
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield ["--mirror", f"http://127.0.0.1:{server.server_port}"]
        server.shutdown()


def test_download_fetches_a_release_and_does_not_overwrite(cli, mirror, tmp_path):
    assert cli("download", "UD_Tiny-Test", *mirror).out == "UD_Tiny-Test\n"
    assert sorted(p.name for p in tmp_path.rglob("*")) == [
        ".release",
        "README.md",
        "UD_Tiny-Test",
        "xx-ud-train.conllu",
    ]
    assert len(Treebank("UD_Tiny-Test").read("train")) == 2
    assert cli("download", "UD_Tiny-Test", *mirror).refused("already exists")


def test_the_latest_release_can_be_asked_for_by_that_word(cli, mirror):
    assert cli("download", "UD_Tiny-Test", "--release", "latest", *mirror).code == 0
    assert Treebank("UD_Tiny-Test").release == "2.19"


def test_a_failed_download_says_why_and_leaves_nothing(cli, mirror, tmp_path):
    assert cli("download", "UD_Tiny-Test", "--release", "9.9", *mirror).refused("r9.9.zip does not exist")
    assert cli("download", "../English", *mirror).refused("such as UD_English-EWT")
    cut = cli("download", "UD_Tiny-Test", "--release", "2.15", *mirror)
    assert cut.code == 1 and "Could not download" in cut.err
    assert not list(tmp_path.iterdir())
