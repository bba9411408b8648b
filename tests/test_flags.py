"""The flags that commands share."""

import pytest
from typer.main import get_command

import arcsweep
from arcsweep._arguments import DataFlags
from arcsweep.cli.commands import app
from parser.data.description import RULES, Data


@pytest.mark.parametrize("name", ["train", "final", "sweep", "auto", "distill"])
def test_every_command_that_trains_takes_every_data_flag(name):
    flags = Data.model_fields.keys() - {*RULES, "holdout"}
    assert flags == DataFlags.__optional_keys__
    assert {f"--{flag.replace('_', '-')}" for flag in flags} <= {
        p.opts[0] for p in get_command(app).commands[name].params
    }


def test_a_mistyped_keyword_is_refused(tmp_path):
    with pytest.raises(TypeError, match="tree_bank"):
        arcsweep.train(tree_bank="demo", out=tmp_path / "m")
    with pytest.raises(TypeError, match="treebank"):
        arcsweep.resume(tmp_path, treebank="demo")


def test_no_value_that_is_given_is_dropped(cli, tmp_path):
    assert cli("auto", "--treebank", "a", "--treebank", "b").refused("--treebank is given 2 times")
    train = ["train", "--treebank", "demo", "--out", "m"]
    assert cli(*train, "--seed", 1, "--seed=2").refused("--seed is given 2 times")
    assert cli(*train, "--set", "lr=0.1", "--set", "lr=0.2").refused("--set lr is given twice")
    assert cli(*train, "--set", "epochs=1", "--epochs", 2).refused("both given")
    assert cli(*train, "--test", "file").refused("--test")
    assert not list(tmp_path.iterdir())
