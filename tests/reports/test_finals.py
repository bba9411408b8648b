"""The paper's tables from `final` folders, and the test of two such folders."""

import csv
import os
import re
import shutil
import subprocess
from statistics import fmean, stdev

import numpy as np
import pytest

import arcsweep
from benchmarks.confirm_errors import WORLDS, coverage
from reports.finals.records import Column, Counts, Result
from reports.finals.report import FinalsReport
from reports.rendering.files import files_of
from reports.rendering.tables import Signed, Span, Spread, Table
from tests.support import SPEEDY, write_config

NASTY = "=<b>50% $x_1$ & \\input{f} [#1] ~^|`é"


@pytest.fixture(scope="module")
def finals(tmp_path_factory, small, other):
    """Two systems on one treebank, and one of them on a second. The report must need no test file."""
    folder, results = tmp_path_factory.mktemp("finals"), {}
    config = write_config(folder / "tiny.yaml", SPEEDY | {"epochs": 10})
    for name, data, overrides in [("a", small, {}), ("b", small, {"lr": 1e-5}), ("c", other, {})]:
        copy = shutil.copytree(data, folder / "ud-2.16" / data.name)
        options = {"overrides": overrides, "seeds": 3, "parallel": 1, "workspace": folder / "runs"}
        results[name] = arcsweep.final(config, treebank=copy, out=folder / name, **options)
        shutil.rmtree(copy)
    return folder, results


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_main_table_has_systems_by_treebanks_and_agrees_with_compare(finals, cli, small, tmp_path):
    folder, results = finals
    assert cli("report", *(folder / name for name in "abca"), "--tables", "t").code == 0
    rows = {(row["Metric"], row["System"]): row for row in rows_of(tmp_path / "t/main.csv")}
    assert len(rows) == 6 and rows["LAS", "tiny (lr=1e-05)"]["other"] == ""
    for name, system, treebank in [
        ("a", "tiny", "small"),
        ("b", "tiny (lr=1e-05)", "small"),
        ("c", "tiny", "other"),
    ]:
        for metric in ("uas", "las", "clas"):
            row, scores = rows[metric.upper(), system], [run[metric] for run in results[name]["runs"]]
            found = float(row[treebank]), float(row[f"{treebank} std"])
            assert found == pytest.approx((fmean(scores), stdev(scores)), abs=1e-4)

    gold = small / "small-ud-test.conllu"
    compared = cli("compare", gold, folder / "b", folder / "a", "--json").json
    assert compared["seeds"] == [3, 3] and compared["las_b"] == pytest.approx(results["a"]["las"]["mean"])
    [gap] = rows_of(tmp_path / "t/test-differences.csv")
    assert (gap["Ahead"], gap["Verdict"]) == ("tiny", "differ")
    assert [float(gap["From"]), float(gap["To"])] == pytest.approx(compared["interval"], abs=1e-4)
    assert "B is better" in cli("compare", gold, folder / "b", folder / "a").out

    relations = rows_of(tmp_path / "t/relations-1.csv")
    assert sum(int(row["Words"]) for row in relations) == compared["words"]
    method = (tmp_path / "t/method.tex").read_text()
    assert "small (Universal Dependencies 2.16)" in method and "on 3 seeds" in method
    assert "small was scored with 2 configs" in method and "other was scored with 1 config " in method
    assert cli("report", folder / "a", "--tables", "t").refused("not this report's tables")
    assert cli("report", folder / "a", "--tables", "a").code == 0  # a config that is left out still counts
    assert "small was scored with 2 configs" in (tmp_path / "a/method.tex").read_text()


def test_what_cannot_be_compared_is_refused(finals, cli, small, model):
    folder, gold = finals[0], small / "small-ud-test.conllu"
    assert cli("compare", gold, folder / "a", folder / "c").refused("same words")
    assert cli("compare", gold, folder / "a", gold).refused("two parses, or two `final` folders")
    assert cli("compare", gold, folder / "a", model).refused("not a `final` folder")
    assert cli("report", folder / "a", model).refused("not a `final` folder")


def test_folders_of_one_name_are_told_apart_and_lost_counts_come_back(finals, cli, small, tmp_path):
    folder = finals[0]
    shutil.rmtree(shutil.copytree(folder / "a", tmp_path / "copy") / "counts")
    assert cli("report", folder / "a", "copy", "--tables", "t").code == 0
    assert [row["System"] for row in rows_of(tmp_path / "t/main.csv")][:2] == ["a", "copy"]
    assert "copy lacks counts" in (tmp_path / "report.html").read_text()
    again = cli("final", folder / "tiny.yaml", "--treebank", small, "--seeds", 3, "--out", "copy", "--resume")
    assert again.code == 0 and "started" not in again.err
    assert (tmp_path / "copy/counts/2.json").read_bytes() == (folder / "a/counts/2.json").read_bytes()


@pytest.mark.parametrize("world", WORLDS)
def test_the_interval_covers_when_the_folders_have_different_numbers_of_seeds(world):
    assert 0.92 <= coverage(WORLDS[world], 5, 1000, other_seeds=3) <= 0.99


def made_up(systems, treebanks, seeds=3):
    rng = np.random.default_rng(0)

    def result(index, system):
        counts = Counts(np.full(50, 20.0), rng.binomial(20, 0.5 + index / 20, (seeds, 50)), [{}] * seeds)
        scores = {key: list(counts.right.sum(1) / 10) for key in ["uas", "las", "clas"]}
        return Result(system, system, scores, counts, training_data=system, search=NASTY)

    return FinalsReport([Column(name, [result(*own) for own in enumerate(systems)]) for name in treebanks])


def test_one_seed_gives_no_verdict_and_other_training_data_is_named():
    report = made_up(["a", NASTY], ["t"], seeds=1)
    assert not report.differences.rows and "With one seed, a cannot be tested" in report.page()
    assert "did not all have the same training data" in report.main.caption and "<b>" not in report.page()


@pytest.mark.long
@pytest.mark.parametrize("layout", ["onecolumn", "twocolumn"])
def test_the_tables_compile_and_fit_the_page(layout, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex, with booktabs")
    report = made_up([NASTY, "a system with a long name " * 3, "c", "d"], [f"Language-{n}" for n in range(8)])
    rows = [[n, Spread([70.0, 71.0]), Signed(-1.5), "lstm_dim=128, " * 12] for n in range(100)]
    wide = Table("leaderboard", NASTY, ["Rank", NASTY, "Over base", "Options"], rows, Span(NASTY, 1, 2))
    document = files_of([*report.tables, wide], report.method)["all.tex"]
    (tmp_path / "all.tex").write_text(
        document.replace("{article}", f"[{layout}]{{article}}"), encoding="utf-8"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "all.tex"]
    for _ in range(2):
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, env=os.environ | {"max_print_line": "999"}
        )
    assert done.returncode == 0, done.stdout[-2000:]
    assert not re.findall(rb"Overfull.*|Float too large.*|.*undefined.*|.*multiply.*", done.stdout)
