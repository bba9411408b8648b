"""What a user can ask of a sweep besides its best trial: a least speed, own configs, a variant's worth."""

from collections import Counter

import pytest
import yaml

import arcsweep
from orchestration.store.sweep_ledger import SweepLedger
from tests.support import SPEEDY, trials_of, write_space

pytestmark = pytest.mark.usefixtures("without_ray")


def test_an_added_config_is_a_trial_and_a_rival_is_confirmed_beside_the_trials(cli, small, tmp_path):
    sweep = tmp_path / "runs/s"
    arcsweep.sweep(write_space(tmp_path), treebank=small, name="s", trials=2, epochs=1)
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(SPEEDY | {"epochs": 1, "lr": 0.0123}))
    (tmp_path / "long.yaml").write_text(yaml.safe_dump(SPEEDY | {"epochs": 6}))
    for _ in range(2):  # as after a stop
        status = cli("resume", sweep, "--add", "mine.yaml", "--json").json
        assert [(t["state"], bool(t["label"])) for t in status["trials"][1:]] == [
            ("complete", False),
            ("complete", True),
        ]
    assert status["table"][2]["lr"] == 0.0123 and "(added: mine" in cli("status", sweep).out

    found = cli("confirm", sweep, "--top", 1, "--seeds", 2, "--rival", "long.yaml", "--json").json
    assert found["winner"] < 0 and "The rival long" in found["verdict"] and len(found["candidates"]) == 3
    exported = yaml.safe_load(cli("export", sweep).out)
    assert exported["epochs"] == 6 and exported["source"]["rival"].startswith("long")
    assert cli("report", sweep).code == 0 and "rival long" in (tmp_path / "report.html").read_text()
    assert cli("confirm", sweep, "--rival", "ensemble").refused("members")
    assert cli("resume", sweep, "--add", "absent.yaml").refused("absent.yaml") and len(trials_of(sweep)) == 3


def test_the_values_of_a_balanced_option_get_equal_trials_and_their_best_are_compared(cli, small, tmp_path):
    parameters = "{mlp_activation: [relu, tanh], lr: {low: 0.005, high: 0.02}}"
    space = write_space(tmp_path, parameters, balance="mlp_activation")
    trials = arcsweep.sweep(space, treebank=small, name="s", trials=6, epochs=1)["table"]
    assert Counter(row["mlp_activation"] for row in trials) == {"relu": 3, "tanh": 3}
    found = cli("confirm", "runs/s", "--by", "mlp_activation", "--seeds", 2, "--json").json
    for value in found["by"]["values"]:
        own = [row for row in trials if row["mlp_activation"] == value["value"]]
        assert (value["trials"], value["best"]) == (3, max(own, key=lambda row: row["score"])["trial"])
    assert {c["trial"] for c in found["candidates"]} == {value["best"] for value in found["by"]["values"]}
    assert "mlp_activation=relu" in found["verdict"] and "mlp_activation=tanh" in found["verdict"]
    assert cli("report", "runs/s").code == cli("status", "runs/s").code == cli("export", "runs/s").code == 0
    assert cli("confirm", "runs/s", "--by", "lr").refused("lr")
    assert cli("confirm", "runs/s", "--by", "state").refused("state")


def test_a_trial_under_the_least_speed_is_stopped_and_never_the_best(cli, small, tmp_path):
    command = ["sweep", write_space(tmp_path), "--treebank", small, "--trials", 2, "--epochs", 3]
    cli(*command, "--name", "slow", "--min-speed", 1e12)
    status = arcsweep.status("runs/slow")
    assert status["best"] is None and {(t["too_slow"], t["epochs"]) for t in status["trials"]} == {(True, 1)}
    assert "too slow" in cli("status", "runs/slow").out

    status = cli(*command, "--name", "fast", "--min-speed", 1, "--json").json
    assert all(trial["state"] == "complete" and trial["speed"] > 1 for trial in status["trials"])
    assert yaml.safe_load(cli("export", "runs/fast").out)["source"]["min_speed"] == 1
    assert SweepLedger(tmp_path / "runs/fast").definition.objective.min_speed == 1
