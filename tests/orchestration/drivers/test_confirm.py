"""From a finished sweep to a conclusion: confirm, export and report."""

import csv
import json
import os
import pty
import re
import shutil
from pathlib import Path

import pytest
import yaml

import arcsweep
from orchestration.drivers.confirmation import Confirming
from orchestration.store.sweep_ledger import SweepLedger
from parser.data.conllu.reading import read_trees
from tests.support import IN_PROCESS, SPEEDY, mlflow_runs, run, started, write_space

SEARCHED = "{state: [window, stack-buffer], lr: [0.03, 0.00001, 0.002]}"


@pytest.fixture(scope="module")
def searched(tmp_path_factory, small):
    """A grid whose base is poor, run on a terminal. Returns the folder and what the terminal got."""
    home = tmp_path_factory.mktemp("home")
    space = write_space(home, SEARCHED, strategy="grid", base=SPEEDY | {"lr": 0.002})
    start = ["sweep", space, "--treebank", small, "--name", "s", "--epochs", 8, "--holdout", 0.5]
    screen, terminal = pty.openpty()
    environment = os.environ | IN_PROCESS | {"TERM": "xterm", "COLUMNS": "110"}
    with started(*start, cwd=home, stdout=terminal, stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        with pytest.raises(OSError):  # at the end
            while True:
                shown += os.read(screen, 65536)
        assert process.wait() == 0
    os.close(screen)
    return home / "runs" / "s", shown.decode()


@pytest.fixture(scope="module")
def confirmed(searched, tmp_path_factory):
    sweep = tmp_path_factory.mktemp("copy") / "runs #1" / "s"
    shutil.copytree(searched[0], sweep)
    done = run("confirm", sweep, "--top", 4, "--json", env=os.environ | IN_PROCESS)
    return sweep, done.json, done.err


def test_a_terminal_shows_progress_and_leaders_and_ends_with_the_next_command(searched):
    shown = searched[1]
    assert "/6 ended" in shown and "Leaders on dev" in shown and re.search(r"epoch \d/8", shown)
    assert shown.removesuffix("\x1b[0m").splitlines()[-1] == "Next: arcsweep confirm runs/s"


def test_confirm_trains_on_fresh_seeds_and_scores_what_the_search_never_saw(confirmed, small):
    sweep, result, said = confirmed
    assert "\x1b" not in said and re.search(r"trial \d seed 1001 complete .*/\d+ ended", said)
    assert (
        result["scored_on"] == "holdout"
        and not result["optimistic"]
        and "optimistic" not in result["verdict"]
    )
    parts = [[tree.lines for tree in read_trees(sweep / "data" / f"{s}.conllu")] for s in ("dev", "holdout")]
    assert sorted(parts[0] + parts[1]) == sorted(
        tree.lines for tree in read_trees(small / "small-ud-dev.conllu")
    )

    ledger, (_, shown) = SweepLedger(sweep), mlflow_runs(sweep.parent, "s")
    runs = ledger.read_trials("confirmation")
    assert len(arcsweep.status(sweep)["trials"]) == 6 and len(shown) == 6 + len(runs)
    assert {shown[trial.mlflow_run_id].data.tags["role"] for trial in runs} == {"confirmation"}
    assert not {trial.seed for trial in runs} & {0, 1, 2, 3, 4, 5}
    assert not list((sweep / "confirmations").rglob("*.safetensors"))
    for candidate in result["candidates"]:
        own = [t for t in runs if t.repeats == candidate["trial"] and t.state == "complete"]
        gold = sweep / "data" / "holdout.conllu"
        scores = [arcsweep.evaluate(gold, ledger.predictions(trial, "holdout"))["las"] for trial in own]
        assert candidate["scores"] == pytest.approx(scores)


def test_confirm_drops_the_hopeless_keeps_the_base_and_names_a_winner(confirmed):
    sweep, result, said = confirmed
    lr = {trial["number"]: trial["params"]["lr"] for trial in arcsweep.status(sweep)["trials"]}
    seeds = {each["trial"]: len(each["scores"]) for each in result["candidates"]}
    assert lr[result["winner"]] == 0.03 and "It beats the base config" in result["verdict"]
    assert seeds[0] == seeds[result["winner"]] == 5 and len(result["differences"]) == 10
    hopeless = next(each for each in result["candidates"] if lr[each["trial"]] == 0.00001)
    assert hopeless["state"] == "dropped" and len(hopeless["scores"]) < 5 and "clearly behind" in said
    assert arcsweep.confirm(sweep, top=4) == result  # with nothing left to train


def test_export_prefers_the_confirmed_winner_and_says_so(searched, confirmed, tmp_path):
    assert yaml.safe_load(arcsweep.export(searched[0]))["source"]["confirmed"] is False
    sweep = shutil.copytree(confirmed[0], tmp_path / "s")
    source = yaml.safe_load(arcsweep.export(sweep))["source"]
    assert (source["trial"], source["confirmed"]) == (confirmed[1]["winner"], True)
    assert source["confirmation"]["beats_base"] and source["confirmation"]["scored_on"] == "holdout"

    luckiest = sweep / "trials" / "0" / "trial.json"  # as if the base had drawn a lucky seed in the search
    record = json.loads(luckiest.read_text())
    record["history"][-1]["las"] = 100
    luckiest.write_text(json.dumps(record))
    assert arcsweep.status(sweep)["best"] == 0
    assert yaml.safe_load(arcsweep.export(sweep))["source"]["trial"] == confirmed[1]["winner"]
    assert yaml.safe_load(arcsweep.export(sweep, trial=0))["source"]["confirmed"] is False


@pytest.mark.long
def test_confirm_on_ray_finds_what_it_finds_in_one_process(searched, confirmed, tmp_path):
    sweep = shutil.copytree(searched[0], tmp_path / "runs" / "s")
    found = run("confirm", sweep, "--top", 4, "--json").json
    assert [found[key] for key in ("winner", "differences")] == [
        confirmed[1][k] for k in ("winner", "differences")
    ]


def test_an_interrupted_confirm_goes_on_and_dev_scores_are_called_optimistic(
    without_ray, cli, small, tmp_path, monkeypatch
):
    assert (
        cli(
            "sweep", write_space(tmp_path), "--treebank", small, "--name", "s", "--trials", 2, "--epochs", 2
        ).code
        == 0
    )
    shutil.copytree("runs/s", "other/s")
    record = Confirming.record

    def stopping(self, trial):
        record(self, trial)
        if trial.number == 2 and trial.history:
            raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(Confirming, "record", stopping)
        stopped = cli("confirm", "runs/s", "--seeds", 2)
    assert stopped.code == 130 and "Go on with: arcsweep confirm" in stopped.err
    assert arcsweep.status("runs/s")["confirmation"] is None
    resumed = cli("confirm", "runs/s", "--seeds", 2)
    assert "resumed after epoch 1" in resumed.err and resumed.err.count("started") == 1
    assert "dev scores are optimistic" in resumed.out and "cannot be told apart" in resumed.out
    assert resumed.out.replace("runs/", "other/") == cli("confirm", "other/s", "--seeds", 2).out
    assert cli("confirm", "runs/s", "--seeds", 3).err.count("started") == 2
    assert cli("confirm", "runs/s", "--seeds", 1).refused("at least 2")
    assert cli("sweep", "--treebank", small, "--holdout", 30).refused("--holdout", "share")


@pytest.mark.long
def test_the_report_is_whole_in_a_browser_with_no_network(confirmed, cli, browser_page, tmp_path):
    sweep, result, _ = confirmed
    assert cli("report", sweep, "--tables", "tables").out == "Wrote report.html\n"
    requests = []
    browser_page.on("request", lambda request: requests.append(request.url))
    browser_page.goto((tmp_path / "report.html").as_uri())
    assert requests == [browser_page.url]
    assert result["verdict"] in browser_page.locator("#answer").inner_text()
    assert browser_page.locator("#table-leaderboard tbody tr").count() == 6
    for section in ("#progress", "#settings", "#cost", ".errors"):
        assert browser_page.locator(f"{section} svg").first.bounding_box()["height"] > 200
    outside = """[...document.querySelectorAll('svg text')].filter(text => {
        const [inner, outer] = [text, text.ownerSVGElement].map(each => each.getBoundingClientRect());
        return inner.left < outer.left - 3 || inner.right > outer.right + 3 || inner.height < 11;
    }).map(text => text.textContent)"""
    assert browser_page.evaluate(outside) == []
    assert "Does attention help" in browser_page.locator("body").inner_text()
    with browser_page.expect_download() as download:
        browser_page.locator("#table-grid").get_by_text("CSV").click()
    assert download.value.path().read_bytes() == (tmp_path / "tables" / "grid.csv").read_bytes()
    with browser_page.expect_popup() as popup:
        browser_page.locator("#attention a").first.click()
    assert popup.value.locator("#count").inner_text().startswith("Step 1 of")


def test_the_report_is_logged_to_one_mlflow_run_and_overwrites_only_reports(searched, cli, tmp_path):
    sweep = searched[0]
    assert cli("report", sweep).code == cli("report", sweep).code == 0
    client, runs = mlflow_runs(sweep.parent, "s")
    [logged] = [key for key, each in runs.items() if each.info.run_name == "report"]
    page = Path(client.download_artifacts(logged, "report.html")).read_text()
    assert "attention/steps.html under Artifacts" in page
    assert {file.path for file in client.list_artifacts(logged)} == {"report.html", "tables"}
    (tmp_path / "mine.html").write_text("<p>mine")
    assert cli("report", sweep, "--out", "mine.html").refused("already exists")
    assert cli("report", sweep, "--tables", ".").refused("not this report's tables")
    assert (tmp_path / "mine.html").read_text() == "<p>mine"


def test_the_report_sets_each_kind_of_attention_against_the_window(without_ray, cli, small, tmp_path):
    space = write_space(tmp_path, "{state: [window, finished, window-attention]}", strategy="grid")
    sweep = Path(cli("sweep", space, "--treebank", small, "--epochs", 2, "--json").json["sweep"])
    las = {trial["params"]["state"]: trial["score"] for trial in arcsweep.status(sweep)["trials"]}
    assert cli("report", sweep, "--tables", "tables").code == 0
    tables = [file.read_text().splitlines() for file in (tmp_path / "tables").glob("*-projectivity.csv")]
    overall = [next(csv.DictReader(lines)) for lines in tables]
    for name, state in [("attention", "finished"), ("window plus attention", "window-attention")]:
        [row] = [row for row in overall if name in row]
        assert float(row["Difference"]) == pytest.approx(las[state] - las["window"], abs=1e-3)
        assert f"Does {name} help" in (tmp_path / "report.html").read_text()
