"""Training sentences made by grafting phrases."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from parser.data.lexicon import TAG
from parser.data.projectivity import non_projective, projective_order
from parser.training.checkpoint import make_checkpoint, restore
from parser.training.grafting import Grafter
from tests.support import corpus_of, tiny_trainer


def draws(corpus, rate, times):
    grafter = Grafter(corpus.train, corpus.lexicon.deprels)
    return [grafter.draw(rate, np.random.default_rng(seed)) for seed in range(times)]


def heads_of(trees, heads, sentence):
    start, length = trees.starts[sentence], trees.lengths[sentence]
    return tuple((head + 1) % (length + 1) for head in heads[start : start + length].tolist())


def test_a_phrase_moves_whole_and_only_to_where_it_agrees():
    corpus = corpus_of(
        "cats/2/nsubj/Number=Plur sleep/0/root ./2/punct",
        "the/2/det dogs/3/nsubj/Number=Plur bark/0/root",
        "she/2/nsubj/Number=Sing sings/0/root !/2/punct",
    )
    found = {
        (" ".join(trees.forms[i]), heads_of(trees, trees.heads, i))
        for trees, _ in draws(corpus, 1, 20)
        for i in range(3)
    }
    assert found == {
        ("cats sleep .", (2, 0, 2)),
        ("the dogs sleep .", (2, 3, 0, 3)),
        ("cats bark", (2, 0)),
        ("the dogs bark", (2, 3, 0)),
        ("she sings !", (2, 0, 2)),
    }


def test_the_rate_is_the_share_of_phrases_replaced():
    corpus = corpus_of(*(f"w{n}/2/nsubj sleeps/0/root" for n in range(1000)))
    for rate in (0, 0.3):
        [(trees, _)] = draws(corpus, rate, 1)
        changed = [new != old for new, old in zip(trees.forms, corpus.train.forms, strict=True)]
        assert np.mean(changed) == pytest.approx(rate, rel=0.15)


@st.composite
def any_tree(draw):
    order = draw(st.permutations(range(1, draw(st.integers(1, 9)) + 1)))
    heads = {word: draw(st.sampled_from(order[:rank] or [0])) for rank, word in enumerate(order)}
    deprels = {word: draw(st.sampled_from(["obj", "det"])) if heads[word] else "root" for word in order}
    return " ".join(f"w{word}/{heads[word]}/{deprels[word]}" for word in sorted(order))


@settings(max_examples=60)
@given(st.lists(any_tree(), min_size=1, max_size=8), st.sampled_from([0.3, 1]))
def test_grafts_are_trees_as_if_they_had_been_read_from_a_file(sentences, rate):
    corpus = corpus_of(*sentences)
    [(trees, sources)] = draws(corpus, rate, 1)
    assert (trees.labels == corpus.train.labels[sources]).all()
    for i, (start, length) in enumerate(zip(trees.starts, trees.lengths, strict=True)):
        span, heads = slice(start, start + length + 1), heads_of(trees, trees.heads, i)
        assert (trees.features[span] == corpus.lexicon.encode(trees.forms[i], ["X"] * length)).all()
        assert heads.count(0) == 1 and trees.heads[span][-1] == -1
        assert trees.order[span].tolist() == projective_order(trees.heads[span]).tolist()
        assert len(trees.order[span]) == length + 1  # so the walk from the root met every word
        lifted = heads_of(trees, trees.lifted_heads, i)
        assert not non_projective(lifted).any()
        crossing = non_projective(heads).sum()
        assert crossing == non_projective(heads_of(corpus.train, corpus.train.heads, i)).sum()
        assert (lifted == heads) == (crossing == 0)


def test_each_epoch_has_new_sentences_and_a_resumed_run_has_the_same(corpus):
    whole, resumed = (tiny_trainer(corpus, grafting=0.3) for _ in range(2))
    whole.run_epoch()
    first = whole.training_set.trees.forms
    restore(resumed, make_checkpoint(whole))
    whole.run_epoch(), resumed.run_epoch()
    assert corpus.train.forms != first != whole.training_set.trees.forms == resumed.training_set.trees.forms
    torch.testing.assert_close(whole.network.state_dict(), resumed.network.state_dict(), rtol=0, atol=0)


def test_predicted_tags_move_with_their_words(corpus, monkeypatch):
    trainer = tiny_trainer(corpus, grafting=1, tags="predicted")
    trainer.train_tags = corpus.train.features[:, TAG]
    trainer.training_set = trainer.grafter.draw(1, np.random.default_rng(0))
    read = []
    monkeypatch.setattr(trainer.optimizer, "will_read", read.append)
    trainer.losses(np.arange(8), np.random.default_rng(0))
    trees = trainer.training_set.trees
    assert (read[0][..., TAG] == trees.features[trees.padded_rows(np.arange(8)), TAG]).all()
