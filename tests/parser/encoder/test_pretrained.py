"""Hugging Face encoders. Most tests use a tiny BERT with random weights and room for 12 pieces."""

import shutil
import string
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch
import transformers

import arcsweep
from parser.data.dataset import read_dataset
from parser.data.description import Data
from parser.devices import cpu_threads, seeded
from parser.encoder.embeddings import Embeddings
from parser.encoder.pretrained import cache
from parser.encoder.pretrained.encoder import WordEncoder
from parser.encoder.pretrained.frozen import FrozenEncoder, PretrainedOptions
from parser.evaluation.history import parsing_speed
from parser.kernels import linear, rounded
from parser.training.checkpoint import make_checkpoint, restore
from tests.support import (
    ROOT,
    SET_TINY,
    TINY,
    model_in,
    run,
    tiny_config,
    tiny_trainer,
    trials_of,
    write_space,
)

EMPTY = ["\u200b", " ", "\u00ad", "\ufffd"]  # of which BERT's tokeniser makes no piece


def make_bert(folder, seed):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "[", "]", "."]
    pieces += [start + letter for letter in string.ascii_lowercase for start in ("", "##")]
    transformers.BertTokenizer({piece: row for row, piece in enumerate(pieces)}).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "num_hidden_layers": 3}
    torch.manual_seed(seed)
    config = transformers.BertConfig(vocab_size=len(pieces), max_position_embeddings=16, **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return make_bert(tmp_path_factory.mktemp("bert"), 0)


@pytest.fixture(autouse=True)
def cached(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return lambda: {path: path.stat().st_mtime_ns for path in (tmp_path / "cache").rglob("*.float16")}


def test_a_word_is_the_mean_of_its_pieces_in_the_chosen_layers(bert):
    pieces = transformers.AutoTokenizer.from_pretrained(bert)("the cat .", return_tensors="pt")
    layer = transformers.AutoModel.from_pretrained(bert)(**pieces, output_hidden_states=True).hidden_states[
        2
    ][0]
    expected = torch.nn.functional.layer_norm(torch.stack([layer[1], layer[2:5].mean(0), layer[5]]), [16])
    found = WordEncoder(bert, depth=2, mix=1)([["a", "longer", "one"], ["the", "cat", "."]])
    torch.testing.assert_close(found[3:], expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("words", [1, 11, 12, 13, 19, 100])
def test_past_the_length_limit_every_word_is_read_once_with_context(bert, words):
    encoder = WordEncoder(bert, None, 4)
    spans = list(encoder._spans(["a"] * words, 0))
    assert [word for span in spans for word in span.words if word >= 0] == list(range(words))
    assert all(len(span.pieces) == len(span.words) == min(words, 12) + 2 for span in spans)
    assert all(span.words[:4] == [-1] * 4 for span in spans[1:])
    assert all(span.words[-4:] == [-1] * 4 for span in spans[:-1])


def test_odd_words_get_vectors_and_shift_no_other(bert):
    encoder = WordEncoder(bert, None, 4)
    assert all(encoder.tokenizer.tokenize(word) == [] for word in EMPTY)
    for word in EMPTY:
        torch.testing.assert_close(encoder([["a", word, "b"], [word]]), encoder([["a", "☃", "b"], ["☃"]]))
    [span] = encoder._spans(["[SEP]"], 0)
    assert span.pieces.count(encoder.tokenizer.sep_token_id) == 1
    vectors = encoder([["x" * 90, "two words", *EMPTY] * 30])
    assert vectors.shape == (180, 16) and (vectors.std(1) > 0.9).all()


def test_frozen_vectors_are_computed_once_and_anew_for_another_encoder(corpus, bert, cached, monkeypatch):
    frozen = {"pretrained": bert, "pretrained_use": "frozen"}
    first = tiny_trainer(corpus, **frozen)
    [path] = stored = cached()
    with monkeypatch.context() as patch:
        patch.setattr(cache, "_encoded_in_parts", None)
        second = tiny_trainer(corpus, seed=1, lr=0.02, **frozen)
        patch.setattr(WordEncoder, "forward", None)
        second.run_epoch()
    assert cached() == stored
    forms, part = [corpus.dev[3].forms], first.network.encoder.embeddings.contextual
    np.testing.assert_allclose(part.vectors(forms), part.__dict__["encoder"](forms).detach(), atol=0.01)
    whole = path.read_bytes()
    path.write_bytes(whole[:100])
    tiny_trainer(corpus, **frozen)
    assert path.read_bytes() == whole
    tiny_trainer(corpus, pretrained_depth=1, **frozen)
    assert len(cached()) == 2


def test_a_tuned_encoder_moves_at_its_own_rate_and_resumes_exactly(corpus, bert):
    tuned = {"pretrained": bert, "pretrained_use": "tuned", "pretrained_lr": 1e-5, "weight_decay": 0}
    first, second = (
        tiny_trainer(corpus, batch_words=10**4, warmup_batches=0, averaging=0, **tuned) for _ in "ab"
    )
    first.run_epoch()  # one step, in which Adam moves a weight by its rate
    before = second.network.state_dict()
    moves = {name: float((p - before[name]).abs().max()) for name, p in first.network.state_dict().items()}
    assert max(move for name, move in moves.items() if "contextual" in name) == pytest.approx(1e-5, rel=0.05)
    assert moves["heads.transition.classifier.state.projection.weight"] == pytest.approx(TINY["lr"], rel=0.05)
    restore(second, make_checkpoint(first))
    for trainer in (first, second):
        trainer.run_epoch()
    torch.testing.assert_close(first.network.state_dict(), second.network.state_dict(), rtol=0, atol=0)


def test_a_tuned_encoder_reads_grafted_sentences(corpus, bert):
    trainer = tiny_trainer(corpus, pretrained=bert, pretrained_use="tuned", grafting=0.5)
    trainer.run_epoch()
    assert trainer.training_set.trees.forms != corpus.train.forms


@pytest.mark.parametrize("use", ["frozen", "tuned"])
def test_a_model_parses_as_in_training_from_another_folder(cli, small, bert, use, tmp_path, monkeypatch):
    shutil.copytree(bert, "mine")
    options = ["--set", "pretrained=mine", "--set", f"pretrained_use={use}", *SET_TINY, "--epochs", 3]
    trained = cli("train", "--treebank", small, "--out", "m", "--json", *options).json
    monkeypatch.chdir(small)
    (tmp_path / "parsed").write_text(cli("parse", tmp_path / "m", "small-ud-dev.conllu").out)
    rounding = 0.7 * (use == "tuned")  # which is exact while it is trained
    las = arcsweep.evaluate("small-ud-dev.conllu", tmp_path / "parsed")["las"]
    assert las == pytest.approx(trained["dev"]["las"], abs=rounding)
    assert len(arcsweep.load(tmp_path / "m").parse([["the", *EMPTY[:1], "cook"] * 100])[0]) == 300
    make_bert(tmp_path / "mine", seed=1)
    again = cli("parse", tmp_path / "m", "small-ud-dev.conllu")
    assert (
        again.refused("no longer the encoder")
        if use == "frozen"
        else again.out == (tmp_path / "parsed").read_text()
    )


@pytest.mark.parametrize("command", [["train", "--out", "m"], ["sweep"], ["final", "--out", "m"]])
def test_a_folder_that_holds_no_encoder_is_refused_before_anything_is_stored(cli, small, command):
    Path("empty").mkdir()
    Path("c.yaml").write_text("pretrained: empty\npretrained_use: frozen\n")
    config = ["--base", "c.yaml"] if command == ["sweep"] else ["c.yaml"]
    assert cli(*command, *config, "--treebank", small).refused("empty` cannot be loaded")
    assert sorted(path.name for path in Path().iterdir()) == ["c.yaml", "empty"]


@pytest.mark.long
def test_the_trials_of_a_sweep_on_ray_share_one_file_of_vectors(small, bert, tmp_path, cached):
    space = write_space(tmp_path, set={"pretrained": bert, "pretrained_use": "frozen"})
    result = run(
        "sweep", space, "--treebank", small, "--name", "s", "--trials", 3, "--epochs", 1, cwd=tmp_path
    )
    assert result.code == 0, result.err
    assert [trial.state for trial in trials_of(tmp_path / "runs" / "s")] == ["complete"] * 3
    assert len(cached()) == 1


def test_a_real_encoder_by_name_tells_two_senses_apart(monkeypatch):
    from huggingface_hub import constants, try_to_load_from_cache

    name = "sentence-transformers/all-MiniLM-L6-v2"
    if not isinstance(try_to_load_from_cache(name, "model.safetensors"), str):
        pytest.skip(f"needs a download: hf download {name}")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    encoder = WordEncoder(name, None, 4)
    texts = [
        "I paid cash into the bank",
        "She got a loan from the bank",
        "We fished from the muddy river bank",
    ]
    money, loan, river = (encoder([text.split()])[-1] for text in texts)
    assert money @ loan > money @ river
    assert encoder([texts[0].split() * 200]).shape == (1200, 384)


def test_the_speed_of_parsing_includes_a_frozen_encoder(corpus, bert):
    trainer = tiny_trainer(corpus, pretrained=bert, pretrained_use="frozen")
    trainer.run_epoch()
    [epoch] = trainer.history
    assert 0 < parsing_speed(epoch, trainer.config) < epoch.dev_words / epoch.dev_seconds
    assert parsing_speed(epoch.model_copy(update={"encoder_seconds": None}), trainer.config) is None


def test_modernberts_words_get_their_leading_space_but_not_in_a_stored_model(cli, tmp_path):
    shutil.copytree(ROOT / "tests/stored/release-b00bfa8", tmp_path, dirs_exist_ok=True)
    frozen = TINY | {"pretrained": "encoder", "pretrained_use": "frozen"}
    arcsweep.train(treebank="data", out="new", epochs=1, overrides=frozen)
    for folder, spaces in [("new", 2), ("pretrained", 0)]:
        encoder = model_in(folder).network.encoder.embeddings.contextual.encoder
        [span] = encoder._spans(["the", "cook"], 0)
        assert "".join(encoder.tokenizer.convert_ids_to_tokens(span.pieces)).count("Ġ") == spaces
    assert cli("parse", "pretrained", "data/demo-ud-test.conllu").out == Path("pretrained.conllu").read_text()
    longer = cli("train", "--treebank", "data", "--out", "pretrained", "--resume", "--epochs", 3, "--json")
    assert longer.json["epochs"][2]["loss"] == pytest.approx(4.4659, abs=1e-3)  # as that release goes on


def test_grafted_words_keep_the_vectors_of_the_sentences_that_they_came_from(corpus, bert):
    frozen = {"pretrained": bert, "pretrained_use": "frozen", "grafting": 0.5}
    trainer = tiny_trainer(corpus, **frozen)
    trainer.run_epoch()
    part, (trees, sources) = trainer.network.encoder.embeddings.contextual, trainer.training_set
    of_rows = torch.cat([part.eval()([forms], len(forms) + 1)[0] for forms in corpus.train.forms])
    grafted = [i for i, forms in enumerate(trees.forms) if forms not in corpus.train.forms]
    assert len(grafted) > 10
    for index in grafted:
        forms, rows = trees.forms[index], trees.padded_rows(np.array([index]))[0]
        assert torch.equal(part.train()([forms], len(rows))[0], of_rows[sources[rows]])
        assert not torch.equal(part.eval()([forms], len(rows))[0], of_rows[sources[rows]])


@pytest.mark.parametrize("use", ["frozen", "tuned"])
def test_a_model_takes_another_location_for_its_encoder(cli, bert, small, model, use):
    shutil.copytree(bert, "here")
    options = ["--set", "pretrained=here", "--set", f"pretrained_use={use}", *SET_TINY]
    assert cli("train", "pretrained", "--treebank", small, "--out", "m", "--epochs", 1, *options).code == 0
    dev = small / "small-ud-dev.conllu"
    parsed = cli("parse", "m", dev).out
    shutil.move("here", "there")
    assert cli("parse", "m", dev).refused("--pretrained")
    assert cli("parse", "m", dev, "--pretrained", "there").out == parsed
    assert arcsweep.load("m", pretrained=Path("there")).parse([["the"]])[0][0]["head"] == 0
    assert cli("parse", model, dev, "--pretrained", "there").refused("one pretrained encoder")
    if use == "frozen":
        assert cli("parse", "m", dev, "--pretrained", make_bert(Path("other"), 1)).refused("no longer")


def test_the_members_of_an_ensemble_share_a_frozen_encoders_work(bert, small, tmp_path, monkeypatch):
    frozen = TINY | {"pretrained": bert, "pretrained_use": "frozen"}
    arcsweep.train(treebank=small, out=tmp_path / "m", epochs=1, overrides=frozen)
    arcsweep.ensemble([tmp_path / "m"] * 3, out=tmp_path / "e")
    single, joined, calls = arcsweep.load(tmp_path / "m"), arcsweep.load(tmp_path / "e"), []
    batches = [[["the", "cook", "slept"]], [["a", "net", "."], ["the", "cook", "slept"]]]
    expected, forward = [single.parse(batch) for batch in batches], WordEncoder.forward
    monkeypatch.setattr(WordEncoder, "forward", lambda *given: calls.append(1) or forward(*given))
    assert [joined.parse(batch) for batch in batches] == expected and len(calls) == 2


@pytest.mark.parametrize("amx", [False, True])
@pytest.mark.parametrize("threads", [1, 2, 5])
def test_16_bits_give_nearly_the_same_vectors(corpus, bert, monkeypatch, amx, threads):
    monkeypatch.setattr(rounded, "HAS_AMX", amx)
    encoder = WordEncoder(bert, None, 4)
    with torch.no_grad(), cpu_threads(threads):
        exact = encoder(corpus.train.forms)
        encoder.round_to_16_bits()
        gap = (exact - encoder(corpus.train.forms)).abs().max()
    assert gap < 0.02 and (gap > 0) == (amx or threads < 5)


@pytest.mark.parametrize("use", ["frozen", "tuned"])
def test_a_new_model_reads_its_encoder_in_16_bits_unless_its_config_says_otherwise(
    small, bert, tmp_path, use
):
    for precision, changes in {"16-bit": {}, "float32": {"pretrained_precision": "float32"}}.items():
        overrides = TINY | {"pretrained": bert, "pretrained_use": use} | changes
        arcsweep.train(treebank=small, out=tmp_path / precision, epochs=1, overrides=overrides)
        encoder = arcsweep.load(tmp_path / precision)._model.network.encoder.embeddings.contextual.encoder
        kinds = {type(module) for module in encoder.modules()} & {
            rounded.RoundedLinear,
            rounded.Bfloat16Linear,
        }
        assert bool(kinds) == (precision == "16-bit")


def test_workers_share_the_work_of_encoding_and_a_stopped_one_loses_little(corpus, bert, cached, monkeypatch):
    encoder = FrozenEncoder.shared(
        PretrainedOptions.of(tiny_config(pretrained=bert)), True, torch.device("cpu")
    )
    sentences, vectors, calls = corpus.sentences(), encoder.vectors, []
    monkeypatch.setattr(cache, "CHUNK_SENTENCES", 10)

    def counted(chunk):
        calls.append(chunk)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return vectors(chunk)

    monkeypatch.setattr(encoder, "vectors", counted)
    with pytest.raises(KeyboardInterrupt):
        cache.cached_vectors(encoder, sentences)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: cache.cached_vectors(encoder, sentences), range(2))
    assert len(calls) == len(sentences) // 10 + 1 and len(cached()) == 1
    np.testing.assert_array_equal(first, second)
    np.testing.assert_allclose(first, vectors(sentences), atol=0.01)


@pytest.mark.parametrize("dropout", [0, 0.3])
@pytest.mark.parametrize("frozen", ["encoder", "vectors"])
def test_skipping_the_gradients_of_frozen_inputs_changes_no_other(bert, demo, tmp_path, frozen, dropout):
    (tmp_path / "vectors").write_text("the 1 2\ncook 3 4\n")
    corpus = read_dataset(Data(treebank=demo, train_fraction=0.05, vectors=tmp_path / "vectors")).corpus
    changes = {"vectors": "frozen", "words_beside_vectors": False, "affix_dim": 0, "shape_dim": 0}
    changes |= {"pretrained_use": "frozen", "pretrained": bert} if frozen == "encoder" else {}

    def gradients():
        trainer = tiny_trainer(corpus, embedding_dropout=dropout, **changes)
        with seeded([0], trainer.device) as rng:
            trainer.losses(np.arange(8), rng).main.sum().backward()
        return [parameter.grad for parameter in trainer.parameters]

    with cpu_threads(1), patch.object(linear, "_input_gradient", wraps=linear._input_gradient) as skipping:
        found = gradients()
        assert any(call.args[2] for call in skipping.call_args_list)
        with patch.object(Embeddings, "_learned_part", return_value=None):
            torch.testing.assert_close(found, gradients(), rtol=0, atol=0)
