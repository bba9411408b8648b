"""Runs the commands of the README and the guides, on parts of the demo treebank and with less training.

Those of the guide to clusters are in tests/cluster.
"""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from parser.data.conllu.reading import read_trees
from parser.data.conllu.tokens import raw_text
from parser.text import training
from tests.parser.encoder.test_pretrained import bert  # noqa: F401
from tests.support import PLUGIN, ROOT, SET_TINY, split_of

TESTED_ELSEWHERE = (
    "make ",
    "source ",
    "ray up",
    "ray rsync",
    "arcsweep ui ",
    "arcsweep serve ",
    "pip ",
    "curl ",
    "pdflatex ",
)
BRIEFLY = ["--epochs", 1, *SET_TINY]
LESS = {
    "auto": [*SET_TINY, "--time-budget", "4s", "--no-tokenizer"],
    "distill": [*BRIEFLY, "--time-budget", "1m"],
    "sweep": [*BRIEFLY, "--trials", 2],
    "train": BRIEFLY,
    "final": [*BRIEFLY, "--seeds", 1],
    "confirm": ["--seeds", 2],
}


def commands_of(page):
    """A here-document belongs to its command."""
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)
    return re.findall(r"^.*<<END\n(?:.*\n)*?END$|^.+$", "".join(blocks), re.M)


def without(words, flags):
    """The words of a command, less the flags that take one value and are given anew."""
    anew = {
        index
        for index, word in enumerate(words)
        if word in flags and word.startswith("--") and word != "--set"
    }
    return [word for index, word in enumerate(words) if not {index, index - 1} & anew]


@pytest.fixture
def follow(cli, small, other, without_ray, monkeypatch, tmp_path):
    monkeypatch.setattr(training, "EPOCHS", 1)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def arcsweep(name, *words):
        if name == "download":
            shutil.copytree(small if "Tamil" in words[0] else other, words[0], dirs_exist_ok=True)
            return ""
        flags = LESS.get(name, [])
        no_download = ["--pretrained", "none"] * (name == "auto")
        result = cli(name, *without(words, flags), *flags, *no_download)
        assert result.code == 0, f"{name} {words}: {result.err}"
        return result.out

    def follow(page, encoder=""):
        for command in commands_of(page):
            command = re.sub(r"^ray exec \S+ '(.*) --address auto'$", r"\1", command)
            command = command.replace("train pretrained", f"train pretrained --set pretrained={encoder}")
            if command.startswith(TESTED_ELSEWHERE):
                continue
            if not command.startswith("arcsweep "):
                subprocess.run(command, shell=True, check=True)
                continue
            command, _, out = command.partition(" > ")
            words = shlex.split(command, comments=True)[1:]
            said = arcsweep(
                *(
                    each
                    for word in words
                    for each in (sorted(map(str, Path().glob(word))) if "*" in word else [word])
                )
            )
            Path(out or "said").write_text(said, encoding="utf-8")

    return follow


def test_the_readme(follow):
    follow("README.md")
    assert "Test LAS" in Path("said").read_text() and Path("runs/wolof/result/report.html").exists()


def test_getting_the_best_parser(follow, cli):
    follow("docs/guides/best-parser.md")
    assert cli("status", "runs/tamil-final", "--json").json["state"] == "finished"


def test_making_a_fast_parser(follow, cli, bert, demo):  # noqa: F811
    Path("tamil.txt").write_text(raw_text(read_trees(split_of(demo, "train"))[100:200]))
    follow("docs/guides/fast-parser.md", bert)
    assert "model-labelled" in Path("fast/README.md").read_text() and "dev LAS" in Path("said").read_text()


def test_sharing_a_parser(follow, model):
    shutil.copytree(model, "model")
    Path("texts").mkdir()
    Path("texts/one.txt").write_text("the cook slept .")
    follow("docs/guides/sharing.md")
    assert "# newdoc id = one" in Path("parsed/one.conllu").read_text()


def test_designing_an_experiment(follow, cli):
    follow("docs/guides/experiment.md")
    assert cli("status", "runs/states", "--json").json["confirmation"]["by"]["option"] == "state"
    assert all(name in Path("tables/main.md").read_text() for name in ("tuned", "base"))


def test_annotating(follow, cli):
    follow("docs/guides/annotating.md")
    assert "Confidence=" in Path("corrected.conllu").read_text(encoding="utf-8")
    assert cli("parse", "second", "story.txt", "--input", "text").code == 0


def test_adding_a_scoring_function(follow, plugin):
    shutil.copy(PLUGIN, "mine.py")
    follow("docs/guides/plugins.md")
    assert "scoring=cosine" in Path("said").read_text()
