"""Pooling votes, choosing weights, and calibration, on votes that are made up."""

import numpy as np
import pytest

from parser.decoding.confidence import Calibration
from parser.decoding.dev import DevBatch, attachment_score, pooled_dev
from parser.decoding.votes import Labels, Votes, one_hot, pooled
from parser.model.joining import join

LABELS = Labels(["root", "nsubj", "obj"], 1)


def votes_for(heads, labels, scheme=LABELS):
    heads, labels = np.pad(heads, [(0, 0), (0, 1)]), np.pad(labels, [(0, 0), (0, 1)])
    lengths = np.full(len(heads), heads.shape[1] - 1, np.int32)
    return Votes(scheme, lengths, heads, one_hot(heads, heads.shape[1]), one_hot(labels, len(scheme.deprels)))


def dev_of(is_right):
    """Sentences of three words under the last. The first word's head is wrong where asked."""
    gold = votes_for(np.tile([2, 2, 3], (len(is_right), 1)), np.tile([1, 2, 0], (len(is_right), 1)))
    heads = gold.heads[:, :3].copy()
    heads[~is_right, 0] = 1
    deprels = np.array(LABELS.deprels)[gold.chosen_labels()]
    return [DevBatch(votes_for(heads, gold.chosen_labels()[:, :3]), gold.heads, deprels)]


def test_the_majority_wins_unless_it_makes_a_cycle():
    three = [votes_for([heads], [[1, 1, 1]]) for heads in ([1, 2, 3], [3, 2, 0], [1, 3, 0])]
    [tree] = pooled(three, [0.3, 0.3, 0.4]).trees()
    assert tree == {"HEAD": [2, 0, 1], "DEPREL": ["nsubj", "root", "nsubj"]}


def test_relations_are_matched_by_name_and_those_with_the_winning_head_count_most():
    other = Labels(["root", "amod", "nsubj", "obj"], 1)
    first, second = votes_for([[2, 2, 3]], [[2, 1, 0]]), votes_for([[2, 2, 3]], [[3, 2, 0]], other)
    dissenter = votes_for([[1, 2, 3]], [[1, 1, 0]], other)
    assert pooled([first, second, dissenter], [0.3, 0.3, 0.4]).trees()[0]["DEPREL"] == [
        "obj",
        "nsubj",
        "root",
    ]
    assert pooled([first, second, dissenter], [0.2, 0.2, 0.6]).trees()[0]["DEPREL"] == [
        "amod",
        "amod",
        "root",
    ]


def test_like_members_get_equal_weights_and_weak_ones_cannot_outvote_a_strong_one():
    rng = np.random.default_rng(0)
    alike = [dev_of(rng.random(1000) < 0.8) for _ in range(3)]
    assert join(alike).weights == pytest.approx([1 / 3] * 3)
    assert attachment_score(pooled_dev(alike, [1 / 3] * 3)) > max(map(attachment_score, alike)) + 2

    unlike = [dev_of(rng.random(1000) < share) for share in (0.6, 0.95, 0.6)]
    best = attachment_score(unlike[1])
    assert attachment_score(pooled_dev(unlike, [1 / 3] * 3)) < best - 2
    assert join(unlike).las == best


def test_calibration_finds_the_true_chance_behind_votes_that_are_too_sure():
    rng = np.random.default_rng(0)
    chances = rng.uniform(0.2, 0.95, 5000)
    [batch] = dev_of(rng.random(len(chances)) < chances)
    batch.votes.arcs[:, 0] *= chances[:, None].astype(np.float32) ** 0.1
    assert np.abs(batch.votes.arcs[:, 0].max(-1) - chances).mean() > 0.3
    found = Calibration.fit([batch]).chances(batch.votes)
    assert np.abs(found[:, 0] - chances).mean() < 0.02 and found[:, 2].min() > 0.98


def test_a_dev_without_errors_gives_chances_near_one():
    [batch] = dev_of(np.ones(100, bool))
    assert 0.95 < Calibration.fit([batch]).chances(batch.votes)[:, :3].min() < 1
