"""A model folder may come from a stranger."""

import io
import json
import shutil
from pathlib import Path

import pytest
import safetensors.torch
from hypothesis import given, settings
from hypothesis import strategies as st

import arcsweep
from parser.data.conllu.reading import read_sentences, trees_of
from parser.model import folder as loading
from tests.support import INPUTS, SPEEDY, with_morphology, write_config

CLEAN = INPUTS / "clean.conllu"
DAMAGE = [
    None,
    True,
    -1,
    0,
    3,
    2**40,
    1e308,
    float("nan"),
    "",
    "_",
    "a\tb",
    "a\nb",
    "a b",
    "\ud800",
    [],
    [[]],
    {},
]


@pytest.fixture(scope="module")
def joined(tmp_path_factory, small):
    """Two members that fill every column, and read tuned vectors."""
    folder = tmp_path_factory.mktemp("stranger")
    (folder / "vectors").write_text("the 0.1 0.2\na 0.3 0.1\n")
    options = SPEEDY | {
        "upos_loss": 1,
        "morphology_loss": 1,
        "lemma_loss": 1,
        "vectors": "tuned",
        "epochs": 1,
    }
    data = {"treebank": with_morphology(small, folder / "data"), "vectors": folder / "vectors"}
    for seed in (1, 2):
        arcsweep.train(write_config(folder / "config", options), out=folder / str(seed), seed=seed, **data)
    arcsweep.ensemble([folder / "1", folder / "2"], out=folder / "joined")
    edit(folder / "joined/model.json", ["weights"], [0.5, 0.5])
    return folder / "joined"


def edit(file, keys, value):
    content = place = json.loads(file.read_bytes())
    for key in keys[:-1]:
        place = place[key]
    place[keys[-1]] = value
    file.write_text(json.dumps(content))


@pytest.mark.parametrize(
    ("file", "keys", "value"),
    [
        *(("model.json", ["weights"], own) for own in (3, [], [0, 0], [float("nan"), 1], [-1, 2], [1, 1, 1])),
        ("members/0/model.json", ["lexicon"], []),
        ("members/0/model.json", ["lexicon", "roots"], []),
        ("members/0/model.json", ["lexicon", "deprels", 2], "a\tb"),
        ("members/0/model.json", ["lexicon", "tag_sets", 0], "NOUN\tN\t_\n1"),
        ("members/0/model.json", ["tuned_rows", 0], 10**6),
    ],
)
def test_a_damaged_value_is_named(cli, joined, file, keys, value):
    edit(Path(shutil.copytree(joined, "m"), file), keys, value)
    assert cli("parse", "m", CLEAN).refused("model.json")


def test_any_damage_is_refused_or_leaves_whole_trees(joined, tmp_path):
    copy = shutil.copytree(joined, tmp_path / "m")

    @settings(max_examples=250)
    @given(st.sampled_from(["model.json", *["members/0/model.json"] * 5]), st.sampled_from(DAMAGE), st.data())
    def check(name, value, data):
        keys, place = [], json.loads((joined / name).read_bytes())
        while isinstance(place, dict | list) and place and (not keys or data.draw(st.integers(0, 4))):
            keys.append(
                data.draw(st.sampled_from(list(place if isinstance(place, dict) else range(len(place)))))
            )
            place = place[keys[-1]]
        edit(copy / name, keys, value)
        try:
            arcsweep.parse(copy, CLEAN, out := io.BytesIO(), fill="all", confidence=True)
        except arcsweep.InputError:
            return
        finally:
            shutil.copy(joined / name, copy / name)
        trees = trees_of(read_sentences(io.BytesIO(out.getvalue()), "the output"), "the output")
        assert sum(map(len, trees)) == 7 and b"nan" not in out.getvalue()

    check()


def test_huge_widths_are_refused_before_the_network_is_made(cli, joined, monkeypatch):
    member = Path(shutil.copytree(joined / "members/0", "m"), "model.json")
    edit(member, ["config", "lstm_dim"], 4096)
    edit(member, ["config", "lstm_layers"], 12)
    monkeypatch.setattr(loading, "Model", lambda *_: pytest.fail("the network was made"))
    assert cli("parse", "m", CLEAN).refused("parameters, and", "are stored")


def test_weights_that_are_no_numbers_are_refused(cli, joined):
    weights = safetensors.torch.load_file(
        Path(shutil.copytree(joined / "members/0", "m"), "weights.safetensors")
    )
    loading.save_weights({name: tensor * float("nan") for name, tensor in weights.items()}, Path("m"))
    assert cli("parse", "m", CLEAN).refused("not a finite number")


@pytest.mark.parametrize("link", ["tokenizer.udpipe", "vectors.safetensors", "weights.safetensors"])
def test_nothing_is_copied_through_a_link_out_of_the_folder(cli, joined, small, link):
    Path("secret").write_text("secret")
    shutil.copytree(joined / "members/0", "m")
    Path("m", link).unlink(missing_ok=True)
    Path("m", link).symlink_to("../secret")
    assert cli("ensemble", "m", joined, "--out", "out").refused("leads out of m")
    assert cli("train", "--from", "m", "--treebank", small, "--out", "out").refused("leads out of m")
    assert not Path("out").exists()


def test_a_member_is_not_copied_from_another_folder(cli, joined):
    shutil.copytree(joined, "m")
    Path("m/members/1").rename("private")
    Path("m/members/1").symlink_to("../../private")
    assert cli("ensemble", "m", "--out", "out").refused("leads out of m")


def test_nothing_is_written_through_a_link(cli, tiny, small):
    assert cli("train", tiny, "--treebank", small, "--out", "m").code == 0
    Path("mine").write_text("mine")
    Path("m/.checkpoint.safetensors.partial").symlink_to("../mine")
    assert cli("train", "--treebank", small, "--out", "m", "--resume", "--epochs", 4).code == 0
    assert Path("mine").read_text() == "mine"
