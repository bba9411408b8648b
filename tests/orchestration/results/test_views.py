"""What a researcher sees of a search: one result everywhere, a true method, the front, and Optuna's study."""

import html
import shutil
from pathlib import Path

import optuna
import pytest
import yaml

import arcsweep
from orchestration.drivers.dry_run import Forecast
from parser.config.files import changed
from search_spaces.study import Study
from tests.orchestration.results.test_recipes import auto, joined, searched  # noqa: F401
from tests.support import SPEEDY, mlflow_runs, plan_of, trials_of, write_config, write_space

pytestmark = pytest.mark.usefixtures("without_ray")
SHAPES = "{mlp_layers: {depth: {low: 1, high: 3}, width: {low: 8, high: 400, log: true}}, "
SHAPES += "lr: {low: 0.005, high: 0.02}}"


def result_run(name="s"):
    client, runs = mlflow_runs(Path("runs"), name)
    [run] = [run for run in runs.values() if run.data.tags["role"] == "result"]
    return client, run, runs


def test_status_mlflow_and_the_report_lead_with_the_same_result(auto, cli):  # noqa: F811
    Path("runs/mlflow.db").unlink()  # so that the run is made again from the folder
    shutil.rmtree("runs/mlflow-artifacts")
    assert cli("report", "runs/s").code == 0
    result, page = (
        cli("status", "runs/s", "--json").json["result"],
        html.unescape(Path("report.html").read_text()),
    )
    said, las = result["description"], auto["dev"]["las"]
    assert (
        f"{las:.2f} dev LAS" in said
        and "(weights 0." in said
        and auto["model"] in said
        and "had not levelled off" in said
    )
    assert cli("status", "runs/s").out.startswith(said) and f'<section id="answer"><p>{said}' in page
    assert "Weight in the result" in page and cli("status", "runs/s").out.count("(in the result)") == 3
    assert cli("status", "runs", "--json").json["entries"][0]["score"] == las
    client, run, runs = result_run()
    assert run.data.metrics["best_las"] == las and run.data.params["members"] == str(auto["members"])
    assert "model/model.json" in [file.path for file in client.list_artifacts(run.info.run_id, "model")]
    assert sum(own.info.run_name.endswith(", unfinished") for own in runs.values()) == 3

    assert cli("resume", "runs/s").code == 0 and cli("report", "runs/s").code == 0
    assert (
        "out of date" in cli("status", "runs/s").out.splitlines()[0]
        and "out of date" in Path("report.html").read_text()
    )
    _, stale, runs = result_run()
    assert stale.info.run_name == "result, out of date" and not any(
        "unfinished" in own.info.run_name for own in runs.values()
    )
    shutil.move("runs/s", "runs/renamed")
    new = cli("auto", "--name", "renamed", "--time-budget", "0.001s", "--json").json
    _, run, _ = result_run("renamed")
    assert (run.info.run_name, run.data.metrics["best_las"]) == ("result", new["dev"]["las"])


def test_the_final_run_of_an_ensemble_links_its_trials_and_has_its_weights(auto, cli):  # noqa: F811
    [seed] = cli("final", auto["config"], "--out", "f", "--seeds", 1, "--json").json["runs"]
    run, trials = mlflow_runs(Path("runs"), "final")[1][seed["mlflow_run_id"]], trials_of(Path("runs/s"))
    assert yaml.safe_load(run.data.params["weights"]) == auto["weights"]
    assert all(
        f"[trial {n}](#/runs/{trials[n].mlflow_run_id})" in run.data.tags["mlflow.note.content"]
        for n in auto["members"]
    )


@pytest.fixture(scope="module")
def shapes(tmp_path_factory, small):
    folder = tmp_path_factory.mktemp("shapes")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARCSWEEP_EXECUTOR", "in-process")
        space = write_space(folder, SHAPES, strategy="tpe", random_trials=3, set={"clip_at": 2})
        return arcsweep.sweep(
            space, treebank=small, workspace=folder, name="s", trials=6, epochs=2, max_size=0.4
        )


def test_the_method_tells_what_ran(shapes, cli):
    assert cli("report", shapes["sweep"], "--tables", "t").code == 0
    method, trials = Path("t/method.md").read_text().replace("\\", ""), trials_of(Path(shapes["sweep"]))
    rates = [trial.config.lr for trial in trials]
    assert "1 was the base config, 3 were drawn at random and 2 were chosen by Optuna's" in method
    assert f"lr ({min(rates):g} to {max(rates):g})" in method and "mlp_layers.width (" in method
    assert "clip_at=2" in method and "words of training data" in method and "at most 0.4 MB" in method
    assert "The best config was the base" in method


def test_export_picks_from_the_front_and_no_trial_is_over_the_size(shapes, cli):
    rows = sorted(shapes["table"], key=lambda row: -row["score"])
    assert all(row["words_per_second"] and 0 < row["bytes"] <= 0.4e6 for row in rows)
    fastest, smallest = (
        max(rows, key=lambda row: row["words_per_second"]),
        min(rows, key=lambda row: row["bytes"]),
    )
    for flags, row in [
        (["--min-speed", fastest["words_per_second"]], fastest),
        (["--max-size", (smallest["bytes"] + 1) / 1e6], smallest),
    ]:
        assert yaml.safe_load(cli("export", shapes["sweep"], *flags).out)["source"]["trial"] == row["trial"]
    assert cli("export", shapes["sweep"], "--min-speed", 1e9).refused("The fastest parses")
    assert cli("report", shapes["sweep"], "--tables", "t").code == 0
    front = [int(line.partition(",")[0]) for line in Path("t/front.csv").read_text().splitlines()[1:]]
    assert front[0] == rows[0]["trial"] and {fastest["trial"], smallest["trial"]} <= set(front)


def test_the_study_has_every_trial_and_the_same_best(shapes, cli):
    assert cli("export", shapes["sweep"], "--study", "s.db").out == "Wrote s.db\n"
    for study in (
        arcsweep.study(shapes["sweep"]),
        optuna.load_study(study_name="s", storage="sqlite:///s.db"),
    ):
        assert [trial.value for trial in study.trials] == [trial["score"] for trial in shapes["trials"]]
        assert study.best_trial.number == shapes["best"] and len(study.best_trial.intermediate_values) == 2
        assert study.best_params.keys() == {"mlp_layers.depth", "mlp_layers.width", "lr"}
    assert cli("export", shapes["sweep"], "--study", "s.db").refused("already exists")


def test_the_errors_are_those_of_a_rival_that_wins(shapes, cli, tmp_path):
    shutil.copytree(shapes["sweep"], "runs/s")
    rival = write_config(tmp_path / "long.yaml", SPEEDY | {"epochs": 8})
    assert cli("confirm", "runs/s", "--top", 1, "--seeds", 2, "--rival", rival, "--json").json["winner"] == -1
    assert (
        cli("report", "runs/s").code == 0
        and "Errors of long.yaml, which won" in Path("report.html").read_text()
    )


@pytest.mark.parametrize("strategy", ["local", "tpe", "random", "portfolio"])
def test_a_shape_is_drawn_as_a_depth_and_a_width(tmp_path, strategy):
    plan = plan_of(
        tmp_path, f"parameters: {SHAPES.replace('mlp_layers', 'label_mlp_layers')}", strategy=strategy
    )
    study, layers = Study(plan.space, plan.base, 0), []
    for number in range(25):
        layers.append(changed(plan.base, study.draw().params).label_mlp_layers)
        study.report(number, number % 7)
    assert all(len(set(own)) == 1 and 8 <= own[0] <= 400 and len(own) <= 3 for own in filter(None, layers))
    assert len({len(own) for own in layers if own}) > 1 and len({own[0] for own in layers if own}) > 3


def test_a_wrong_shape_is_refused_in_its_own_words(cli):
    for shape, said in [
        ("lr: {depth: [1], width: [2]}", "is for mlp_layers"),
        ("mlp_layers: {depth: [0], width: [8]}", "depth"),
    ]:
        Path("s.yaml").write_text(f"parameters: {{{shape}}}")
        assert cli("spaces", "s.yaml").refused(said)
    Path("s.yaml").write_text(
        "parameters: {mlp_layers: {depth: 2, width: {low: 8, high: 16, step: 8}}}\nstrategy: grid"
    )
    assert "mlp_layers: depth 2; width 8 to 16, in steps of 8" in cli("spaces", "s.yaml").out


def test_a_dry_run_stores_nothing_and_follows_the_request(cli, small, tmp_path):
    command = ["sweep", write_space(tmp_path), "--treebank", small, "--dry-run", "--parallel", 1]
    few, many = (Forecast(**cli(*command, "--trials", count, "--json").json) for count in (2, 2000))
    assert (
        (few.trials, many.trials) == (2, 2000)
        and many.seconds > 20 * few.seconds
        and many.disk_bytes > few.disk_bytes
    )
    assert "about 10 minutes" in cli(*command, "--time-budget", "10m").out and not Path("runs").exists()
    assert cli(*command, "--max-size", 0.001).refused("The base config takes")
