"""Characters, the further losses, weight averaging and the kinds of dropout."""

import math

import numpy as np
import pytest
import torch

from parser.data.corpus import Corpus
from parser.data.lexicon import MORPH_FEATURES, PREFIXES, RESERVED, SUFFIXES, TAG, UNKNOWN
from parser.encoder.characters import CHARACTER_ENCODERS
from parser.layers.basic import SentenceDropout
from parser.training.averaging import Averaging
from tests.support import NO_NOISE, corpus_of, tiny_trainer, transition_head


@pytest.mark.parametrize("kind", CHARACTER_ENCODERS)
def test_characters_are_encoded_once_for_each_spelling_whatever_stands_beside_them(corpus, kind, monkeypatch):
    part = tiny_trainer(corpus, characters=kind).network.encoder.embeddings.characters
    words = ["the", "teh", "the", "rope" * 500, "a", "unheard-of", "the", "Zoe\u0308", "Zoë"]
    features = corpus.lexicon.encode(words)
    alone = torch.cat([part(row[None]) for row in features])
    encoded, encode = [], part.encode
    monkeypatch.setattr(
        part, "encode", lambda spelled, sizes: encoded.extend(sizes) or encode(spelled, sizes)
    )
    together = part(features)
    torch.testing.assert_close(together, alone)
    assert sorted(encoded) == [1, 1, 3, 3, 3, 10, 16]  # with the root
    assert not together[0].allclose(together[1])


def test_the_upos_loss_teaches_the_encoder_tags(corpus):
    trainer = tiny_trainer(corpus, upos_loss=1, averaging=0, **NO_NOISE)
    for _ in range(8):
        trainer.run_epoch()
    tree = corpus.dev[0]
    guessed = (
        trainer.network.heads["upos"]
        .linear(trainer.model.encode([tree.forms]).tokens)[0, :-1]
        .argmax(1)
        .numpy()
    )
    assert (guessed == corpus.lexicon.encode(tree.forms, tree.tags)[:-1, TAG]).mean() > 0.8


def test_words_without_upos_add_nothing_to_its_loss(corpus):
    def upos_loss(trees):
        trainer = tiny_trainer(Corpus.build(trees, trees), upos_loss=1, head_loss=0)
        return trainer.losses(np.arange(len(trees)), np.random.default_rng(0)).auxiliary

    untagged = [tree.annotated({"UPOS": ["_"] * len(tree)}) for tree in corpus.dev]
    assert upos_loss(untagged) == 0 < upos_loss([*untagged, corpus.dev[0]]) < upos_loss(corpus.dev) / 5


def test_the_head_loss_is_a_choice_among_the_sentences_own_tokens(corpus):
    trainer = tiny_trainer(corpus, upos_loss=0, head_loss=2)
    torch.nn.init.zeros_(trainer.network.heads["arcs"].linear.weight)  # so every choice is equally likely
    lengths = corpus.train.lengths[:8]
    loss = trainer.losses(np.arange(8), np.random.default_rng(0)).auxiliary
    assert len(set(lengths)) > 1 and loss.item() == pytest.approx(2 * (lengths * np.log(lengths + 1)).sum())


def test_the_morphology_loss_asks_each_described_word_about_each_feature():
    corpus = corpus_of("cats/2/nsubj/Case=Nom|Number=Plur/NNS sleep/0/root/_/VBP ./2/punct", "Go/0/root")
    assert corpus.lexicon.entries[MORPH_FEATURES] == ["Case=Nom", "Number=Plur", "XPOS=NNS", "XPOS=VBP"]
    trainer = tiny_trainer(corpus, upos_loss=0, morphology_loss=2)
    torch.nn.init.zeros_(trainer.network.heads["morphology"].linear.weight)
    torch.nn.init.constant_(
        trainer.network.heads["morphology"].linear.bias, math.log(1 / 9)
    )  # yes, with chance 0.1
    loss = trainer.losses(np.arange(2), np.random.default_rng(0)).auxiliary
    assert loss.item() == pytest.approx(2 * -(4 * math.log(0.1) + 8 * math.log(0.9)))  # `Go` is left out


@pytest.mark.parametrize("lacking", ["cats/0/root/Number=Plur/_", "cats/0/root/_/NNS"])
def test_the_morphology_loss_asks_nothing_about_a_column_that_the_sentence_lacks(lacking):
    trainer = tiny_trainer(corpus_of(lacking, "cats/0/root/Number=Plur/NNS"), upos_loss=0, morphology_loss=1)
    trainer.losses(np.arange(1), np.random.default_rng(0)).auxiliary.backward()
    is_taught = trainer.network.heads["morphology"].linear.bias.grad != 0
    assert is_taught.tolist() == [True, False]  # its own feature is the more frequent, and so the first


def test_only_the_most_frequent_features_are_learned_and_a_treebank_may_have_none(corpus):
    many = corpus_of(*(f"w/0/root/Id={n}|Z=z" for n in range(300)))
    assert many.train.morph_features.shape == (301, 256) and many.lexicon.entries[MORPH_FEATURES][0] == "Z=z"
    trainer = tiny_trainer(corpus, upos_loss=0, morphology_loss=1)
    assert trainer.losses(np.arange(8), np.random.default_rng(0)).auxiliary == 0


def test_averaging_changes_what_is_scored_and_not_what_is_trained(corpus):
    plain, averaged = (tiny_trainer(corpus, averaging=epochs, batch_sentences=2) for epochs in (0, 1))
    for trainer in (plain, averaged) * 2:
        trainer.run_epoch()
    torch.testing.assert_close(averaged.averaging.others, dict(plain.network.named_parameters()))
    weights = [transition_head(each.model).classifier.state.projection.weight for each in (plain, averaged)]
    assert not torch.allclose(*weights)


def test_the_average_forgets_by_e_in_its_number_of_epochs():
    layer = torch.nn.Linear(1, 1)
    torch.nn.init.ones_(layer.weight)
    averaging = Averaging(layer, 2)
    with averaging.training(epochs_done=50):
        torch.nn.init.zeros_(layer.weight)
        for done in (50.25, 51, 52):
            averaging.update(done)
    assert layer.weight.item() == pytest.approx(1 / math.e)


@pytest.mark.parametrize("sentences", [1, 6])
def test_epoch_decay_shrinks_an_unread_row_alike_for_any_number_of_batches(corpus, sentences):
    steady = {"schedule": "constant", "warmup_batches": 0, "averaging": 0, "weight_decay": 0}
    trainer = tiny_trainer(corpus, epoch_decay=0.2, batch_sentences=sentences, tags="gold", **steady)
    unread = trainer.network.encoder.embeddings.parts["tags"].table.detach()[UNKNOWN]
    before = unread.clone()
    trainer.run_epoch()
    torch.testing.assert_close(unread, before * math.exp(-0.2), rtol=0.005, atol=0)


def test_variational_dropout_has_one_mask_for_each_sentence(corpus):
    dropout = tiny_trainer(corpus, variational_dropout=True, lstm_layers=2).network.encoder.context.dropout
    assert isinstance(dropout, SentenceDropout)
    masks = dropout(torch.ones(2, 7, 500))
    assert (masks == masks[:, :1]).all() and (masks[0] != masks[1]).any()
    assert masks.mean() == pytest.approx(1, abs=0.1)


def test_affix_dropout_forgets_its_share_of_affixes_alone(corpus):
    trainer = tiny_trainer(corpus, **NO_NOISE | {"affix_dropout": 0.3})
    features = np.full((50, 20, corpus.train.features.shape[1]), RESERVED, np.int32)
    forgotten = trainer.word_dropout(features, np.random.default_rng(0)) == UNKNOWN
    assert forgotten[..., PREFIXES.start : SUFFIXES.stop].mean() == pytest.approx(0.3, abs=0.03)
    assert forgotten[..., PREFIXES].sum() + forgotten[..., SUFFIXES].sum() == forgotten.sum()
