import numpy as np
import pytest

from parser.decoding.dev import DevBatch, attachment_score, pooled_dev
from parser.decoding.selection import select
from parser.decoding.votes import Labels, Votes, one_hot

LABELS, WORDS = Labels(["root", "dep"], 1), 8


def parser_with(wrong):
    """In gold each word hangs on the last. Where `wrong` holds, it is put on the next."""
    gold = np.tile([*[WORDS - 1] * (WORDS - 1), WORDS, 0], (len(wrong), 1))
    heads = gold.copy()
    heads[:, : WORDS - 2] = np.where(wrong, np.arange(1, WORDS - 1), WORDS - 1)
    relations = one_hot((gold != WORDS).astype(int), 2)
    votes = Votes(LABELS, np.full(len(wrong), WORDS, np.int32), heads, one_hot(heads, WORDS + 1), relations)
    return [DevBatch(votes, gold, np.where(gold == WORDS, "root", "dep"))]


def parsers(rates, sentences=200, seed=0):
    rng = np.random.default_rng(seed)
    return [parser_with(rng.random((sentences, WORDS - 2)) < rate) for rate in rates]


def right_heads(dev):
    return np.concatenate([(batch.votes.heads == batch.heads)[:, :WORDS].sum(1) for batch in dev])


def chosen(found):
    return select(found, right_heads, np.full(len(right_heads(found[0])), WORDS))


def test_parsers_that_err_apart_are_joined_and_a_poor_one_is_left_out():
    found = parsers([0.2, 0.2, 0.2, 0.7])
    selection = chosen(found)
    assert set(selection.weights) == {0, 1, 2} and sum(selection.weights.values()) == pytest.approx(1)
    joined = attachment_score(pooled_dev(found[:3], [selection.weights[i] for i in range(3)]))
    assert selection.unseen_gain == pytest.approx(joined - max(map(attachment_score, found)), abs=2)
    assert selection.unseen_gain > 4


def test_copies_of_one_parser_make_no_ensemble():
    assert chosen(parsers([0.2]) * 3) == ({0: 1.0}, 0.0)


def test_an_ensemble_that_wins_only_where_it_was_chosen_is_not_kept():
    wrong = np.zeros((3, 10, WORDS - 2), bool)
    wrong[0, 0, 0] = True  # the others outvote it in this one sentence, and nowhere else
    wrong[1, 0, 1:3], wrong[2, 0, 3:5] = True, True
    wrong[1, 1, :3], wrong[2, 2, :3] = True, True
    wrong[1, 3, :3], wrong[2, 4, :3] = True, True
    found = list(map(parser_with, wrong))
    assert attachment_score(pooled_dev(found, [1 / 3] * 3)) > attachment_score(found[0])
    assert chosen(found).weights == {0: 1.0}


def test_parsers_of_like_strength_are_joined_where_dev_is_too_small_to_prove_the_gain():
    rng, shape = np.random.default_rng(2), (40, WORDS - 2)
    hard = rng.random(shape) < 0.1
    selection = chosen([parser_with(hard & (rng.random(shape) < 0.5)) for _ in range(4)])
    assert selection.unseen_gain < 0 and len(selection.weights) == 4


def test_a_dev_of_one_sentence_cannot_test_an_ensemble():
    assert len(chosen(parsers([0.3] * 5, sentences=1)).weights) == 1
