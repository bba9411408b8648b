import pytest
from udtools import udeval

import arcsweep
from tests.support import INPUTS, TINY

CLEAN = INPUTS / "clean.conllu"


def assert_equals_udtools(model, gold, predicted):
    with predicted.open("wb") as out:
        arcsweep.parse(model, gold, out)
    ours = arcsweep.evaluate(gold, predicted)
    official = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in (gold, predicted)))
    assert 0 < ours["las"] < ours["uas"] < 100
    for score in ("uas", "las", "clas"):
        assert ours[score] == pytest.approx(100 * official[score.upper()].f1, abs=1e-9)


def test_scores_equal_udtools_on_the_demo(model, demo, tmp_path):
    assert_equals_udtools(model, demo / "demo-ud-dev.conllu", tmp_path / "predicted")


def test_scores_equal_udtools_on_real_treebanks(real_files, tmp_path):
    files = [path for path in real_files if path.stem.endswith("-dev")]
    assert files
    for number, dev in enumerate(files):
        model = tmp_path / str(number)
        arcsweep.train(
            train=dev, train_fraction=0.3, out=model, epochs=4, overrides=TINY | {"batch_words": 50}
        )
        assert_equals_udtools(model, dev, tmp_path / "predicted")


def test_subtypes_are_ignored_and_clas_counts_content_words(cli, tmp_path):
    text = CLEAN.read_text(encoding="utf-8").replace("nsubj", "nsubj:pass").replace("\tobj", "\tdet")
    (tmp_path / "p").write_text(text.replace("2\tpunct", "1\tpunct"), encoding="utf-8")
    scores = cli("eval", CLEAN, "p", "--json").json
    assert [scores["uas"], scores["las"], scores["clas"]] == pytest.approx([600 / 7, 500 / 7, 800 / 9])


def test_files_with_other_words_are_refused(cli, tmp_path):
    text = CLEAN.read_text(encoding="utf-8")
    (tmp_path / "other").write_text(text.replace("tide", "time"), encoding="utf-8")
    (tmp_path / "half").write_text(text.split("\n\n")[0], encoding="utf-8")
    assert cli("eval", CLEAN, "other").refused("other, line 9 has 'time'")
    assert cli("eval", CLEAN, "half").refused("has 2 sentences, but half has 1")
