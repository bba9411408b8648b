import json
import subprocess
import sys

import pytest

from parser.data.conllu.reading import read_trees
from tests.parser.encoder.test_pretrained import make_bert
from tests.support import ROOT, TINY, split_of, write_trees

TAGGER = {"tagger_epochs": 1}
FAMILIES = {
    "window": ("accurate", {"character_dim": 8, "lemma_loss": 0.1, "lstm_layers": 2}),
    "margin": ("bist", {"batch_sentences": 20, "vectors": "tuned"}),
    "graph": ("graph", {"characters": "convolution", "clipping": "value"}),
    "both": ("default", {"decoder": "both", "encoder": "transformer"}),
    "finished": ("attention-finished", {"batch_sentences": 20, "exploration_start": 1}),
    "sentence": ("basic", {"state": "sentence", "scoring": "concat", "post_mlp": "plain"}),
    "average": ("basic", {"state": "average", "encoder": "feed-forward"}),
    "arc-standard": ("arc-standard-attention", TAGGER | {"beam": 2, "error_states": True}),
}


@pytest.fixture(scope="module")
def attempts(tmp_path_factory, demo):
    folder = tmp_path_factory.mktemp("imitation")
    for split, count in [("train", 12), ("dev", 6)]:  # short, since each step of a parse is slow there
        trees = [tree for tree in read_trees(split_of(demo, split)) if len(tree) < 9]
        write_trees(folder / f"{split}.conllu", trees[:count])
    bert = make_bert(tmp_path_factory.mktemp("bert"), 0)
    encoders = {use: ("basic", {"pretrained": bert, "pretrained_use": use}) for use in ("frozen", "tuned")}
    families = {name: (config, TINY | own) for name, (config, own) in (FAMILIES | encoders).items()}
    command = [
        sys.executable,
        "-m",
        "tests.parser.training.on_imitation",
        folder,
        json.dumps(families),
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder, json.loads(done.stdout)


@pytest.mark.parametrize("family", [*FAMILIES, "frozen", "tuned"])
def test_it_trains_resumes_parses_and_explains_on_a_device_as_strict_as_cuda(attempts, family):
    folder, found = attempts
    assert found[family]["epochs"] == 2 and found[family]["operations"] > 0
    assert found[family]["agreement"] > 0.97
    assert (folder / family / "page.html").exists()


def test_training_does_without_torchs_optimisers_which_start_cuda_and_import_its_compiler(small, tmp_path):
    code = (
        "import arcsweep, sys; arcsweep.train(treebank=sys.argv[1], out='m', epochs=1); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code, small], cwd=tmp_path, text=True).split()
    assert "parser.training.trainer" in modules and "torch._dynamo" not in modules
