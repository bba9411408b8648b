"""`parse --confidence`."""

import re
import shutil

import conllu
import numpy as np
import pytest

import arcsweep
from parser.data.conllu.reading import read_trees
from parser.evaluation.scores import right_words
from tests.support import INPUTS, NO_NOISE, ROOT, TINY

CONFIDENCE = re.compile(r"Confidence=([01]\.\d\d)$", re.MULTILINE)


@pytest.mark.parametrize(
    "variant",
    [
        {},
        {"beam": 4, "head_loss": 1},
        {"system": "arc-standard", "swap": False, "error_states": True, "beam": 2},
        {"decoder": "graph"},
        {"decoder": "both", "state": "finished"},
    ],
    ids=str,
)
def test_it_changes_no_tree_and_tells_right_words_from_wrong(cli, small, demo, tmp_path, variant):
    data = {"train": small / "small-ud-train.conllu", "dev": demo / "demo-ud-dev.conllu"}
    arcsweep.train("basic", **data, out="m", epochs=14, overrides=TINY | NO_NOISE | variant)
    test = demo / "demo-ud-test.conllu"
    sure, plain = cli("parse", "m", test, "--confidence"), cli("parse", "m", test).out
    assert sure.err == "" and CONFIDENCE.sub("_", sure.out).replace("|_\n", "\n") == plain
    (tmp_path / "out.conllu").write_text(sure.out, encoding="utf-8")
    right = right_words(read_trees(test), read_trees(tmp_path / "out.conllu"))
    chances = np.array(CONFIDENCE.findall(sure.out), float)
    assert 0.2 < right.mean() < 0.95 and abs(chances.mean() - right.mean()) < 0.05
    assert chances[right].mean() > chances[~right].mean() + 0.2


def test_misc_keeps_what_it_had_and_gets_the_key_once(cli, model, tmp_path):
    source = INPUTS / "keep-comments-and-misc.conllu"
    once = cli("parse", model, source, "--confidence").out
    assert "Note=1|Note=2|Flag|Eq=x=y|Confidence=" in once and "_|Confidence" not in once
    assert cli("parse", model, "--confidence", stdin=once.encode()).out == once
    parsed = arcsweep.load(model).parse(conllu.parse(source.read_text(encoding="utf-8")), confidence=True)
    assert [[t["misc"] for t in s] for s in parsed] == [[t["misc"] for t in s] for s in conllu.parse(once)]
    assert arcsweep.load(model).parse([[]], confidence=True) == [[]]

    without_misc = b"# global.columns = ID FORM HEAD DEPREL\n1\tcook\t_\t_\n\n"
    assert cli("parse", model, "--confidence", stdin=without_misc).refused("lacks MISC")


def test_a_model_without_votes_gives_no_confidence_until_it_is_calibrated(cli, tmp_path):
    shutil.copytree(ROOT / "tests" / "stored" / "release-b00bfa8", tmp_path, dirs_exist_ok=True)
    test = "data/demo-ud-test.conllu"
    assert cli("parse", "model", test, "--confidence").refused("arcsweep ensemble", "--dev FILE --out NEW")
    assert cli("ensemble", "model", "--dev", test, "--out", "new").code == 0
    after = cli("parse", "new", test, "--confidence")
    assert after.err == "" and len(set(CONFIDENCE.findall(after.out))) > 1
    assert cli("parse", "new", test).out == cli("parse", "model", test).out
