"""What a sweep says that it found, and what it must say beside that."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

import arcsweep
from orchestration.results.report_input import sweep_table
from orchestration.store.sweep_ledger import SweepLedger
from reports.records import Row, Setting, SweepTable
from reports.statistics.differences import difference
from reports.statistics.effects import effects_of
from reports.sweep.search_figures import best_so_far
from tests.support import OPEN_ENDED, ROOT, SPEEDY, mlflow_runs, trials_of, write_space

pytestmark = pytest.mark.usefixtures("without_ray")


def test_every_stated_gain_names_the_changes_to_the_base_and_warns_of_short_trials(cli, small, tmp_path):
    (tmp_path / "s.yaml").write_text("set: {lstm_dim: 8}\nparameters: {lr: [0.009, 0.05]}")
    swept = cli("sweep", "s.yaml", "--treebank", small, "--name", "s", "--epochs", 2)
    said = [swept.err, swept.out, cli("confirm", "runs/s", "--seeds", 2).out, cli("status", "runs/s").out]
    assert cli("report", "runs/s", "--tables", "t").code == 0
    said += [Path(file).read_text() for file in ("report.html", "t/leaderboard.md", "t/differences.md")]
    said.append(str(yaml.safe_load(cli("export", "runs/s").out)["source"]))
    said.append(
        mlflow_runs(tmp_path / "runs", "s")[0].get_experiment_by_name("s").tags["mlflow.note.content"]
    )
    for text in said:
        assert "default with lstm_dim=8 (from 96), epochs=2 (from 30)" in text.replace("\\", "")
        assert "too short to judge: they get 2 of the 30 epochs of default; warm-up takes" in text
    assert arcsweep.status("runs/s")["base"]["changes"]["epochs"] == {"before": 30, "after": 2}


def test_a_base_that_trains_in_full_gets_no_warning(cli, small, tmp_path):
    space = write_space(tmp_path, base=SPEEDY | {"patience": 1, "lr": 1e-9})
    assert cli("sweep", space, "--treebank", small, "--trials", 1, "--json").json["warnings"] == []


def test_no_trial_is_paused_while_it_warms_up_and_a_paused_one_can_be_confirmed(cli, small, tmp_path):
    base = OPEN_ENDED | {"warmup_batches": 15, "lr": 0.05, "batch_sentences": 12, "batch_words": 9999}
    space = write_space(tmp_path, "{lr: {low: 1e-5, high: 1e-3, log: true}}", base=base)
    trials = cli(
        "sweep", space, "--treebank", small, "--name", "s", "--epochs", 8, "--trials", 6, "--json"
    ).json["trials"]
    assert {(t["state"], t["epochs"]) for t in trials} == {("complete", 8), ("paused", 6)}  # of 5 batches
    confirmed = cli("confirm", "runs/s", "--top", 4, "--seeds", 2, "--json").json["candidates"]
    assert len(confirmed) == 5 and "paused" in {trials[own["trial"]]["state"] for own in confirmed}
    assert {len(run.history) for run in SweepLedger(tmp_path / "runs/s").read_trials("confirmation")} == {8}
    assert cli("clean", "runs/s", "--yes").code == 0 and not list(tmp_path.rglob("checkpoint*"))
    more = cli("resume", "runs/s", "--trials", 7, "--json").json["trials"]
    assert more[:6] == trials


def test_a_confirmation_lapses_when_the_search_has_a_new_leader(cli, small, tmp_path):
    space = write_space(tmp_path, "{lr: [1e-9, 1e-8, 0.05]}", strategy="grid", base=SPEEDY | {"lr": 1e-9})
    assert cli("sweep", space, "--treebank", small, "--name", "s", "--trials", 2, "--epochs", 3).code == 0
    assert cli("confirm", "runs/s", "--seeds", 2).code == 0
    assert "confirmed: true" in cli("export", "runs/s").out and "Confirmed:" in cli("status", "runs/s").out
    status = cli("resume", "runs/s", "--trials", 3, "--json").json
    assert status["best"] == 2 and not status["confirmation"]["current"]
    shown = cli("status", "runs/s").out
    assert "Confirmed:" not in shown and "out of date" in shown and "Next: arcsweep confirm" in shown
    assert cli("export", "runs/s").refused("Trial 2 now leads", "arcsweep confirm runs/s", "--trial")
    source = yaml.safe_load(cli("export", "runs/s", "--trial", 0).out)["source"]
    assert (
        source["confirmed"] is False
        and "confirmation" not in source
        and "fresh seeds" not in source["method"]
    )


@pytest.mark.parametrize(
    ("searched", "seeds", "says"),
    [
        ("{state: [stack-buffer], lr: [1e-9]}", 2, "also differ in lr"),
        ("{state: [stack-buffer]}", 1, "One seed"),
        ("{state: [stack-buffer]}", 2, "On all arcs"),
    ],
)
def test_the_report_judges_attention_only_where_the_trials_can(cli, small, tmp_path, searched, seeds, says):
    base = SPEEDY | {"patience": 1, "lr": 0.03}
    space = write_space(tmp_path, searched, strategy="grid", seeds=seeds, base=base)
    assert cli("report", cli("sweep", space, "--treebank", small, "--json").json["sweep"]).code == 0
    section = re.search("Does attention help.*?</section>", Path("report.html").read_text(), re.DOTALL)[0]
    assert says in section and ("These trials cannot tell" in section) != ("On all arcs" in section)


def test_an_effect_that_rests_on_one_trial_is_not_stated():
    def is_clear(trials):
        rows = [
            Row(
                n,
                "complete",
                {"state": "a" if n < trials else "w"},
                str(n),
                [70 - 26 * (n < trials) + n / 50],
            )
            for n in range(12)
        ]
        return effects_of([Setting("state", ["w", "a"])], rows).effects[0].is_clear

    assert is_clear(4) and not is_clear(1)


def test_no_interval_reaches_past_any_possible_gap(cli, tmp_path):
    words = np.full(20, 10)
    assert difference(np.array([[1] * 20, [9] * 20]), np.array([[6] * 20] * 2), words).interval == (-100, 100)
    sweep = shutil.copytree(ROOT / "tests/stored/format-2/sweep", tmp_path / "s")
    stored = json.loads((sweep / "confirmation.json").read_text())
    stored["differences"][0]["interval"] = [-260, 305]
    (sweep / "confirmation.json").write_text(json.dumps(stored))
    found = arcsweep.status(sweep)["confirmation"]
    assert found["differences"][0]["interval"] == [-100, 100] and "too few seeds" in found["verdict"]


def test_a_grids_best_so_far_is_a_mean():
    rows = [
        Row(n, "complete", {}, config, [las])
        for n, (config, las) in enumerate(zip("abab", [70, 80, 72, 60], strict=True))
    ]
    assert best_so_far(SweepTable("s", "bank", "grid", 4, False, [], {}, rows)) == [70, 80, 80, 71]


def test_the_report_leaves_out_a_tagger_and_options_without_effect(cli, small, tmp_path):
    space = write_space(
        tmp_path,
        "{state: [window, universal], scoring: [dot], tagger_dim: [8, 200]}",
        strategy="grid",
        base=SPEEDY | {"tags": "predicted"},
    )
    sweep = Path(
        cli("sweep", space, "--treebank", small, "--epochs", 1, "--trials", 3, "--json").json["sweep"]
    )
    trials = trials_of(sweep)
    sizes = {row.size for row in sweep_table(SweepLedger(sweep), trials).rows}
    assert len(sizes) == len({trial.config.state for trial in trials}) < len(trials)
    assert cli("report", sweep).code == 0
    page = Path("report.html").read_text()
    assert "the base has " in page and "scoring" not in re.search("the base has .*", page)[0]
    assert "arcsweep resume --trials" in page
