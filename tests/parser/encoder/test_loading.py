"""Encoders as people bring them. Each is tiny, has random weights, and is made here."""

import json
import os
import shutil
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest
import safetensors.torch
import torch

import arcsweep
from parser.config.files import load_config
from parser.encoder.pretrained.encoder import WordEncoder, require_encoder
from parser.encoder.pretrained.loading import encoder_size
from parser.errors import InputError
from parser.model import size
from parser.training.checkpoint import make_checkpoint
from tests.parser.encoder.test_pretrained import bert, cached, make_bert, transformers  # noqa: F401
from tests.support import SET_TINY, run, tiny_config, tiny_trainer

SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1}


@pytest.fixture
def folder(bert, tmp_path):  # noqa: F811
    """A copy of the tiny BERT, to be changed."""
    return shutil.copytree(bert, tmp_path / "encoder")


@pytest.fixture
def train(cli, small):
    def train(encoder, use="frozen"):
        options = ["--set", f"pretrained={encoder}", "--set", f"pretrained_use={use}", *SET_TINY]
        return cli("train", "--treebank", small, "--out", "m", "--epochs", 1, *options)

    return train


def test_a_cached_encoder_needs_no_hub_and_its_model_keeps_to_the_revision(small, tmp_path):
    """The cache is the test's own, and the hub is a port that never answers."""
    repository, first, second = tmp_path / "hub" / "models--someone--bert", "a" * 40, "b" * 40
    for seed, commit in enumerate([first, second]):
        make_bert(repository / "snapshots" / commit, seed)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(first)
    train = ["train", "pretrained", "--treebank", small, "--out", tmp_path / "m", "--epochs", 1, *SET_TINY]
    with socket.create_server(("127.0.0.1", 0)) as hub:
        env = {k: v for k, v in os.environ.items() if not k.startswith("HF_") and "proxy" not in k.lower()}
        env["HF_HUB_CACHE"] = str(tmp_path / "hub")
        env["HF_ENDPOINT"] = f"http://127.0.0.1:{hub.getsockname()[1]}"
        assert run(*train, "--set", "pretrained=someone/bert", env=env).code == 0
        assert json.loads((tmp_path / "m" / "model.json").read_bytes())["encoder_revision"] == first
        (repository / "refs" / "main").write_text(second)
        assert run("parse", tmp_path / "m", small / "small-ud-dev.conllu", env=env).code == 0
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):  # nothing has tried to connect
            hub.accept()


@pytest.mark.parametrize("family", ["Bert", "Roberta", "XLMRoberta", "DebertaV2"])
def test_a_folder_without_tokeniser_files_is_refused(family, train, tmp_path):
    getattr(transformers, f"{family}Config")(**SIZES).save_pretrained(tmp_path / "encoder")
    assert train("encoder").refused("no tokeniser files") and not Path("m").exists()


@pytest.mark.parametrize("use", ["frozen", "tuned"])
def test_an_encoder_that_reads_most_of_train_as_unknown_is_refused(folder, train, use):
    require_encoder(str(folder), None, [["the", "cook", "语"]])
    with pytest.raises(InputError, match="67% of train's words as unknown"):
        require_encoder(str(folder), None, [["the", "语", "言"]])
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", *"语言学研究"]
    transformers.BertTokenizer({piece: row for row, piece in enumerate(pieces)}).save_pretrained(folder)
    assert train(folder, use).refused("of train's words as unknown") and not Path("m").exists()


def test_a_model_with_only_a_sentencepiece_file_loads(corpus, train, tmp_path):
    import sentencepiece

    config = transformers.XLMRobertaConfig(vocab_size=70, **SIZES)
    transformers.XLMRobertaModel(config).save_pretrained(tmp_path / "encoder")
    with (tmp_path / "encoder" / "sentencepiece.bpe.model").open("wb") as file:
        lines = map(" ".join, corpus.train.forms)
        options = {"vocab_size": 60, "minloglevel": 2, "num_threads": 1}
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=lines, model_writer=file, **options)
    encoder = WordEncoder("encoder", None, 1)
    [span] = encoder._spans(["the", "cook"], 0)
    assert encoder.tokenizer.decode(span.pieces) == "<s> the cook</s>"
    assert train("encoder").code == 0


def test_a_model_with_no_fast_tokeniser_is_refused_by_name_before_its_weights_are_read(train, tmp_path):
    transformers.CanineConfig(**SIZES).save_pretrained(tmp_path / "canine")
    transformers.RobertaConfig(tokenizer_class="PhobertTokenizer", **SIZES).save_pretrained(tmp_path / "pho")
    (tmp_path / "pho" / "vocab.txt").write_text("a 1\nb 1\n")
    (tmp_path / "pho" / "bpe.codes").write_text("a b</w> 1\n")
    assert train("canine", "tuned").refused("canine`", "CanineTokenizer is not a fast tokeniser")
    with pytest.raises(InputError, match="PhobertTokenizer is not a fast tokeniser"):
        require_encoder("pho", None)


@pytest.mark.parametrize(("layers", "used"), [(24, 18), (12, 9), (6, 4), (1, 1)])
def test_the_shipped_depth_is_a_share_of_the_layers(folder, layers, used):
    config = transformers.BertConfig.from_pretrained(folder, num_hidden_layers=layers)
    transformers.BertModel(config).save_pretrained(folder)
    share = load_config("pretrained").pretrained_depth
    model = WordEncoder(str(folder), share, 4).model
    assert len(model.encoder.layer) == used
    assert encoder_size(str(folder), None, share) == (used, model.num_parameters())
    assert len(WordEncoder(str(folder), 9, 4).model.encoder.layer) == min(9, layers)


def test_weights_that_are_not_contiguous_are_tuned_and_saved_like_any_others(folder, corpus, train):
    def after_an_epoch():
        trainer = tiny_trainer(corpus, pretrained=str(folder), pretrained_use="tuned", pretrained_lr=0.01)
        trainer.run_epoch()
        return trainer.network.stored_weights()

    expected, weights = after_an_epoch(), safetensors.torch.load_file(folder / "model.safetensors")
    torch.save({name: w.t().contiguous().t() for name, w in weights.items()}, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    assert not all(w.is_contiguous() for w in transformers.AutoModel.from_pretrained(folder).parameters())
    torch.testing.assert_close(after_an_epoch(), expected)
    assert train(folder, "tuned").code == 0
    assert arcsweep.load("m").parse([["the"]])[0][0]["head"] == 0


def test_an_encoder_too_large_to_tune_is_refused_before_its_weights_are_read(folder, corpus, train):
    transformers.BertConfig.from_pretrained(folder, vocab_size=10**11).save_pretrained(folder)
    assert train(folder, "tuned").refused("1,600,000 million parameters", "GiB", "`pretrained_use: frozen`")
    size.require_room(tiny_config(pretrained=str(folder), pretrained_use="frozen"), corpus.lexicon)


@pytest.mark.parametrize("averaging", [0, 1])
def test_the_disk_must_hold_the_weights_and_two_checkpoints_a_run(
    folder, corpus, monkeypatch, averaging, caplog
):
    options = {"pretrained": str(folder), "pretrained_use": "tuned", "averaging": averaging, "lstm_dim": 128}
    trainer = tiny_trainer(corpus, **options)
    trainer.run_epoch()
    checkpoint, out = make_checkpoint(trainer), folder.parent / "not" / "yet"
    weights = len(safetensors.torch.save(trainer.network.stored_weights()))

    def fits(free, runs=1, at_once=1):
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
        try:
            size.require_disk([trainer.config] * runs, corpus.lexicon, out, at_once)
        except InputError as error:
            assert f"{out} has room for" in str(error)
            return False
        return True

    size.require_disk([trainer.config], corpus.lexicon, out)
    caplog.set_level("INFO", "arcsweep")
    for runs, at_once in [(1, 1), (5, 2)]:
        needed = runs * weights + at_once * 2 * len(checkpoint)
        assert fits(1.02 * needed, runs, at_once) and not fits(0.95 * needed, runs, at_once)
    assert "With a tuned encoder, a run takes about" in caplog.text and not out.exists()
    out.mkdir(parents=True)
    (out / "checkpoint.safetensors").write_bytes(checkpoint)
    assert fits(1.02 * (weights + len(checkpoint)))  # when it is resumed


def test_a_depth_that_could_be_a_share_or_a_number_is_refused(cli):
    assert cli("train", "--treebank", "demo", "--out", "m", "--set", "pretrained_depth=1.0").refused(
        "null for all"
    )


@pytest.mark.parametrize("command", [["train"], ["final", "default"], ["sweep"], ["auto"]])
def test_every_command_that_trains_refuses_a_full_disk(cli, small, monkeypatch, tmp_path, command):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    more = {"train": ["--out", "m"], "final": ["--out", "m"], "auto": ["--pretrained", "none"]}.get(
        command[0], []
    )
    assert cli(*command, "--treebank", small, *more).refused("has room for")
    assert not Path("m").exists() and not Path("runs").exists()
