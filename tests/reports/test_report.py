"""The report's page and tables, from plain tables."""

import csv
import dataclasses
import io
import itertools
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parser.data.projectivity import non_projective
from parser.data.treebank import Treebank
from reports.records import Contender, Matchup, Row, Setting, SweepTable
from reports.rendering.latex import latex_table
from reports.rendering.tables import Signed, Spread, Table
from reports.statistics.errors import slices_of, words_of
from reports.sweep.error_findings import findings
from reports.sweep.report import Report
from reports.sweep.score_tables import ablation_tables
from reports.sweep.search_figures import pareto_front
from tests.reports.simulations import SETTINGS, draw_sweep
from tests.support import run

NASTY = "=<script>window.ran=1</script>$x_1$ & \\input{f} 100% | ü语"


def table_of(rows, settings=SETTINGS, strategy="tpe", **more):
    base = more.pop("base_values", rows[0].params if rows else {})
    return SweepTable("s", "bank", strategy, max(1, len(rows)), False, settings, base, rows, **more)


def drawn(trials):
    return draw_sweep(np.random.default_rng(0), trials, lambda params: -4 * params["dropout"])


def test_reports_need_no_ray_optuna_mlflow_or_torch():
    code = "import sys; sys.modules.update(dict.fromkeys('ray optuna mlflow torch'.split()))"
    assert run("-c", f"{code}; import reports.sweep.report", program=[sys.executable]).code == 0


@pytest.mark.parametrize(
    ("rows", "says"),
    [
        ([], "No trial is complete yet"),
        ([Row(0, "running", {"lr": 0.1}, "0", [])], "is stopped: 0 of 1 trial have ended"),
        ([Row(0, "running", {"lr": 0.1}, "0", [50.0], 3)], "No trial is complete yet"),
        (drawn(1), "It is the base config"),
        (
            [Row(n, "failed", {"lr": 0.1}, str(n), [], failure="Out of memory") for n in range(3)],
            "Every trial failed",
        ),
        ([Row(n, "complete", {"lr": 0.1 + n}, str(n), [0.0], 1, 9, 9) for n in range(9)], "not confirmed"),
        (drawn(2000), "What mattered most: dropout"),
    ],
)
def test_any_sweep_has_a_page_that_opens_with_its_answer(rows, says):
    page = Report(table_of(rows)).page({})
    assert says in page[page.index('id="answer"') : page.index("</section>")]
    assert ">nan" not in page and len(page) < 5_000_000


def test_a_pruned_trial_is_never_on_the_leaderboard():
    rows = [Row(0, "complete", {"lr": 1}, "0", [60.0, 70.0, 65.0]), Row(1, "pruned", {"lr": 2}, "1", [90.0])]
    assert Report(table_of(rows)).tables[0].texts == [["1", "0", "70.00", "", "(the base config)"]]


def cells(scores):
    """Rows for `{(state, scoring, lr): scores on each seed}`."""
    rows = []
    for cell, seeds in scores.items():
        params = {key: value for key, value in zip(["state", "scoring", "lr"], cell, strict=True) if value}
        for las in seeds:
            rows.append(
                Row(len(rows), "complete" if las else "failed", params, str(cell), [las] if las else [])
            )
    return rows


ABLATED = {"settings": SETTINGS[:3], "base_values": {"state": "window", "scoring": "concat", "lr": 2}}


def test_a_grid_is_a_table_of_means_and_deviations():
    scores = {("window", None, 2): [70, 72], ("window", None, 1): [60, 61], ("attention", "dot", 1): [None]}
    [grid] = ablation_tables(table_of(cells(scores), strategy="grid", **ABLATED))
    assert grid.header == ["state", "scoring", "1", "2"]
    assert grid.texts == [
        ["window", "n/a", "60.50 ± 0.71", "71.00 ± 1.41"],
        ["attention", "dot", "failed", ""],
    ]
    assert r"window & n/a & 60.50 $\pm$ 0.71 & 71.00 $\pm$ 1.41 \\" in latex_table(grid)
    assert "| window | n/a | 60.50 ± 0.71 | 71.00 ± 1.41 |" in grid.markdown()
    assert grid.csv().splitlines()[:2] == [
        "state,scoring,1,1 std,1 seeds,2,2 std,2 seeds",
        "window,n/a,60.5000,0.7071,2,71.0000,1.4142,2",
    ]


def test_one_factor_measures_a_conditional_option_against_its_own_branch():
    scores = {("window", None, 2): [70], ("attention", "concat", 2): [66], ("attention", "dot", 2): [67]}
    [table] = ablation_tables(table_of(cells(scores), strategy="one-factor", **ABLATED))
    assert table.texts[1:] == [
        ["state", "attention", "", "66.00", "-4.00"],
        ["scoring", "dot", "state=attention", "67.00", "+1.00"],
    ]


def test_users_text_stays_text_in_latex_csv_and_markdown():
    table = Table(
        "t", NASTY, ["@name", "n"], [[NASTY, Signed(-1.5)], ['[x]\n"-2"', Spread([1.0])], ["\t+1", None]]
    )
    rows = list(csv.reader(io.StringIO(table.csv())))
    assert [row[0] for row in rows] == ["'@name", "'" + NASTY, '[x] "-2"', "'+1"] and rows[1][1] == "-1.5000"
    latex = latex_table(table)
    escaped = r"\$x\_1\$ \& \textbackslash{}input\{f\} 100\% \textbar{} ü语"
    assert latex.count(escaped) == 2 and "<" not in latex and "\n[" not in latex
    assert r"\<script\>" in table.markdown() and r"100% \| ü语" in table.markdown()


def test_users_text_stays_text_in_the_page(browser_page, tmp_path):
    rows = [
        dataclasses.replace(r, params=r.params | {"state": NASTY if r.number % 2 else "w"}) for r in drawn(20)
    ]
    rows.append(Row(20, "failed", {"state": NASTY}, "20", [], failure=NASTY))
    words = words_of(Treebank("demo").read("dev"))
    words = dataclasses.replace(
        words, relation=np.where(words.relation == "det", "<img src=x>", words.relation)
    )
    rng = np.random.default_rng(0)
    sides = [Contender(name, NASTY, rng.random((1, len(words.sentence))) < 0.7) for name in ("a", "b")]
    sweep = table_of(
        rows, [Setting("state", ["w", NASTY])], "grid", matchups=[Matchup("t", "dev", words, sides)]
    )
    page = Report(dataclasses.replace(sweep, name=NASTY, treebank=NASTY)).page(
        {1: '"><script>window.ran=1</script>'}
    )
    (tmp_path / "r.html").write_text(page, encoding="utf-8")
    browser_page.goto((tmp_path / "r.html").as_uri())
    assert browser_page.evaluate("[window.ran, document.scripts.length, document.images.length]") == [
        None,
        0,
        0,
    ]
    for part in ("h1", "#leaderboard", "#failures", "#ablations"):
        assert NASTY in browser_page.locator(part).text_content()
    assert "=<script>window.ran" in browser_page.locator("#settings svg").text_content()
    assert "<img src=x>" in browser_page.locator(".errors svg").text_content()


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), unique=True))
def test_the_pareto_front_is_the_points_that_none_beats(points):
    beaten = {a for a, b in itertools.permutations(points, 2) if b[0] >= a[0] and b[1] >= a[1]}
    assert {points[index] for index in pareto_front(points)} == set(points) - beaten


@given(st.permutations(range(1, 9)), st.randoms(use_true_random=False))
def test_an_arc_is_non_projective_if_it_spans_a_word_that_its_head_does_not_dominate(order, rng):
    heads = {word: rng.choice(order[:index]) if index else 0 for index, word in enumerate(order)}

    def dominates(head, word):
        return word == head or (word != 0 and dominates(head, heads[word]))

    arcs = sorted(heads.items())
    expected = [not all(dominates(h, k) for k in range(min(w, h) + 1, max(w, h))) for w, h in arcs]
    assert non_projective([head for _, head in arcs]).tolist() == expected


def test_a_gain_on_long_arcs_alone_shows_there_with_its_count():
    words, rng = words_of(Treebank("demo").read("train")), np.random.default_rng(0)
    long = words.arc_length >= 7
    window = rng.random((3, len(long))) < 0.6
    matchup = Matchup(
        "t", "dev", words, [Contender("window", "", window), Contender("attention", "", window | long)]
    )
    views = slices_of(matchup)
    assert all(
        sum(each.words for each in views[view]) == len(long) for view in views if view != "Projectivity"
    )
    assert [each.label for each in views["Arc length"] if each.scores[0] != each.scores[1]] == ["7+"]
    assert (
        f"On arcs of 7 words or more ({long.sum():,}), attention is better than window"
        in findings(matchup, views)[1]
    )


def test_a_sentence_with_a_non_projective_arc_counts_with_all_its_words():
    gold = Treebank("demo").read("dev")
    crossing = np.concatenate([[non_projective(tree.heads).any()] * len(tree) for tree in gold])
    views = slices_of(Matchup("t", "dev", words_of(gold), [Contender("best", "", crossing[None])]))
    *_, arcs, sentences = views["Projectivity"]
    assert arcs.words < sentences.words == crossing.sum() < len(crossing) and sentences.scores == [100]


def test_on_a_phone_every_figure_is_whole_and_a_mailed_copy_says_where_its_links_lead(browser_page, tmp_path):
    (tmp_path / "r.html").write_text(
        Report(table_of(drawn(20))).page({1: "a.html"}, "/home/me/runs/s"), encoding="utf-8"
    )
    browser_page.set_viewport_size({"width": 375, "height": 700})
    browser_page.goto((tmp_path / "r.html").as_uri())
    edges = browser_page.locator("figure svg").evaluate_all(
        "all => all.map(e => e.getBoundingClientRect().right)"
    )
    assert len(edges) > 4 and max(edges) <= 375
    assert "/home/me/runs/s/trials/N/artifacts/attention/steps.html" in browser_page.inner_text("#attention")
