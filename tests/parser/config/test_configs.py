import pytest
import yaml

from parser.config.files import changed, format_config, load_config, parse_assignments
from parser.config.options import Options
from parser.config.schema import Config, conditions_of
from parser.errors import InputError
from tests.support import INPUTS


def load(tmp_path, content):
    (tmp_path / "c.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_config(tmp_path / "c.yaml")


@pytest.mark.parametrize(
    ("line", "key", "value"),
    [
        ("lr: 1e-3", "lr", 0.001),
        ("lr: '1E-3'", "lr", 0.001),
        ("lr: .5", "lr", 0.5),
        ("lr:\u00a00.5", "lr", 0.5),
        ("epochs: 010", "epochs", 10),
        ("keep_vectors: 200_000", "keep_vectors", 200_000),
        ("exploration: off", "exploration", False),
        ("patience: ~", "patience", None),
        ("positions: none", "positions", "none"),
        ("mlp_layers:\n  - 3\n  - 4", "mlp_layers", (3, 4)),
        ("\ufeff---\r\nlr:   0.5  # fast\r\n", "lr", 0.5),
    ],
)
def test_values_mean_what_they_look_like(tmp_path, line, key, value):
    assert load(tmp_path, line) == load_config("default").model_copy(update={key: value})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("lstm_layer: 2", "unknown key `lstm_layer`. Did you mean `lstm_layers`"),
        ("LR: 0.1", "Did you mean `lr`"),
        ("learning_rate: 0.1", "Did you mean `lr`"),
        ("lr: 0.1\nlr: 0.2", "line 2: not valid YAML: `lr` is given twice"),
        ("lr: 0,001", "`lr` cannot be '0,001'"),
        ("lr: .inf", "`lr` cannot be"),
        ("lr: nan", "finite"),
        ("patience:", "`patience` cannot be ''"),
        ("epochs: true", "`epochs` cannot be 'true'"),
        ("epochs: 2.5", "`epochs` cannot be"),
        ("mlp_dropout: 25", "less than 1"),
        ("mlp_layers: 100", "a list, such as"),
        ("lstm_dim: 1000000", "less than or equal to 4096"),
        ("state: attention", "one of window, average, universal"),
        ("state: finished\nscoring: learned", "needs `state: universal`"),
        ("lr:0.1", "a space after each colon"),
        ("", "`key: value`"),
        ("mlp_layers:\n\t- 1", "line 2: not valid YAML"),
        ("# Zoë\nlr: 1".encode("latin-1"), "not UTF-8"),
        ("format: 3\nnew_option: 1", "Upgrade arcsweep"),
        ("base: c.yaml", "its own base"),
        ("base: bst", "neither a file nor a shipped config"),
    ],
)
def test_faults_are_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content)


def test_a_file_changes_its_base_which_is_found_beside_it(tmp_path):
    (tmp_path / "mine.yaml").write_text("base: bist\nepochs: 3\n")
    assert load(tmp_path, "base: mine.yaml\nlr: 0.5") == changed(
        load_config("bist"), {"epochs": 3, "lr": 0.5}
    )


def test_set_takes_yaml_values():
    changes = parse_assignments(["lr=1e-3", "mlp_layers=[3, 4]", "patience=null"])
    assert changed(Config(), changes) == Config(lr=0.001, mlp_layers=(3, 4), patience=None)
    with pytest.raises(InputError, match="KEY=VALUE"):
        parse_assignments(["lr"])


def test_an_export_is_complete_and_means_the_same_to_any_yaml_reader(tmp_path):
    config = changed(load_config("attention-stack-buffer"), {"lr": 1e-5, "label_mlp_layers": [3, 4]})
    source = {"sweep": "a: b\n# lr: 9"}
    text = format_config([config], source=source)
    assert yaml.safe_load(text) == {"format": 2, "source": source, **config.model_dump(mode="json")}
    assert load(tmp_path, text) == config


def test_options_apply_only_where_their_conditions_do():
    assert "scoring_dim" not in Config(state="window", scoring="concat").applicable()
    assert "scoring_dim" in Config(state="stack-buffer", scoring="concat").applicable()
    for key in Config.model_fields:
        for other, values in (item for each in conditions_of(key) for item in each.items()):
            assert [getattr(changed(Config(), {other: value}), other) for value in values] == values


def test_a_config_and_the_vectors_flag_must_agree(cli):
    train = ["train", "--treebank", "demo", "--out", "m"]
    assert cli(*train, "--set", "vectors=frozen").refused("Give --vectors or --text")
    assert cli(*train, "--set", "vectors=none", "--vectors", INPUTS / "vectors-no-header.txt").refused(
        "Leave out"
    )


def test_every_part_takes_only_options_that_the_config_has():
    parts, seen = [Options], set()
    while parts:
        seen |= set((part := parts.pop()).model_fields)
        parts += part.__subclasses__()
        assert part.of(Config()) and len(part.model_fields) < len(Config.model_fields) / 3
    assert len(seen) > 50
