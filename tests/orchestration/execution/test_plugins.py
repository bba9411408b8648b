import shutil
import sys

import pytest
import torch

import arcsweep
from parser.config.registry import REGISTERED
from parser.model.inspection import trace
from tests.support import INPUTS, PLUGIN, ROOT, SET_TINY, mlflow_runs, run, tiny_trainer

SPACE = """
strategy: one-factor
seeds: 2
base: {state: stack-buffer, scoring: cosine}
parameters: {state: [edges]}
"""
SCRIPT = """
import os, sys
import arcsweep, mine
os.remove(mine.__file__)  # as on a worker that does not have it
arcsweep.sweep("space.yaml", treebank="demo", train_fraction=0.1, epochs=1, name="s", trials=3, parallel=1)
"""


@pytest.fixture(autouse=True)
def nothing_stays_registered():
    yield
    for registered in REGISTERED.values():
        registered.clear()


@pytest.mark.long
def test_registered_classes_reach_the_workers_and_the_sweep_opens_without_them(cli, tmp_path):
    shutil.copy(PLUGIN, tmp_path / "mine.py")
    (tmp_path / "space.yaml").write_text(SPACE)
    (tmp_path / "script.py").write_text(SCRIPT)
    done = run("script.py", program=[sys.executable, "-B"])
    assert done.code == 0, done.err
    assert "scoring: cosine" in cli("export", "runs/s", "--trial", 0).out
    assert cli("resume", "runs/s", "--trials", 9).refused("cosine", "--plugin")

    result = cli("resume", "runs/s", "--trials", 9, "--parallel", 1, "--plugin", PLUGIN, "--json")
    assert "only 4 different trials" in result.err
    trials = [(t["params"]["state"], t["seed"], t["state"]) for t in result.json["trials"]]
    assert trials == [(state, seed, "complete") for seed in (0, 1) for state in ("stack-buffer", "edges")]
    assert [config["trials"] for config in result.json["configs"]] == [[0, 2], [1, 3]]
    assert "mean of 2 seeds" in cli("status", "runs/s").out
    assert {r.data.params["seed"] for r in mlflow_runs(tmp_path / "runs", "s")[1].values()} == {"0", "1"}


def test_a_model_with_a_registered_class_needs_its_plugin(cli):
    clean = INPUTS / "clean.conllu"
    train = ["train", "--train", clean, *SET_TINY, "--epochs", 1, "--out", "m"]
    assert cli(*train, "--set", "state=edges", "--plugin", PLUGIN).code == 0
    REGISTERED["state"].clear()
    assert cli("parse", "m", clean).refused("edges", "--plugin")
    assert cli("parse", "m", clean, "--plugin", PLUGIN).out.count("\troot\t") == 2


def test_a_faulty_plugin_is_named_with_its_line(cli, tmp_path):
    (tmp_path / "p.py").write_text("import arcsweep\narcsweep.register_scoring('mine')(len)\n")
    assert cli("spaces", "--plugin", "p.py").refused("p.py, line 2", "torch.nn.Module")
    assert cli("spaces", "--plugin", "absent.py").refused("not a file")
    with pytest.raises(arcsweep.InputError, match="built in"):
        arcsweep.register_scoring("dot")(torch.nn.Identity)


def test_a_wrong_shape_is_explained(corpus):
    @arcsweep.register_scoring("wide")
    class Wide(torch.nn.Identity):
        def forward(self, queries, keys):
            return queries * keys

    with pytest.raises(arcsweep.InputError, match="one score a pair"):
        tiny_trainer(corpus, state="universal", scoring="wide").run_epoch()


def test_a_registered_state_encoder_reads_each_structure_in_order(corpus):
    seen = []

    @arcsweep.register_state_encoder("spy")
    class Spy(torch.nn.Identity):
        width = 1

        def forward(self, states):
            seen.append([states.stack(9), states.buffer(), states.finished(1), states.sentence()])
            return torch.zeros(1, 1)

    [traced] = trace(tiny_trainer(corpus, state="spy").model, [["the", "cook", "slept"]])["sentences"]
    for step, (*read, (tokens, _)) in zip(traced["steps"], seen, strict=True):
        for (vectors, mask), words in zip(
            read, [step["stack"], step["buffer"], step["finished"][:1]], strict=True
        ):
            assert mask[0].tolist() == [place < len(words) for place in range(mask.shape[1])]
            assert vectors[mask].equal(tokens[0, words]) and not vectors[~mask].any()
    assert seen[0][0][0].shape == (1, 9, 32)


def test_the_docs_show_this_plugin():
    assert PLUGIN.read_text().partition("\n\n")[2] in (ROOT / "docs/guides/plugins.md").read_text(
        encoding="utf-8"
    )
