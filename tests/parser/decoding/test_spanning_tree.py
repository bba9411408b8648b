"""The compiled spanning tree against brute force."""

from functools import cache
from itertools import product

import numpy as np
import pytest

from parser.decoding.spanning_tree import best_trees


def is_tree(heads):
    """With one root, which is the token after the last word."""
    root = len(heads)
    above = np.array([*heads, root])
    for _ in range(root.bit_length()):
        above = above[above]
    return list(heads).count(root) == 1 and (above == root).all()


@cache
def all_trees(words):
    return np.array([heads for heads in product(range(words + 1), repeat=words) if is_tree(heads)])


@pytest.mark.parametrize("words", range(1, 7))
@pytest.mark.parametrize("kind", ["real", "tied", "eager root"])
def test_no_tree_with_one_root_scores_more(words, kind):
    rng = np.random.default_rng(words)
    scores = rng.normal(size=(100, 8, 8)) if kind != "tied" else rng.integers(3, size=(100, 8, 8))
    scores = scores.astype(np.float32)
    scores[:, :, words] += 5 * (kind == "eager root")
    assert len(all_trees(words)) == words ** (words - 1)
    for own, heads in zip(scores, best_trees(scores, np.full(100, words, np.int32))[:, :words], strict=True):
        assert is_tree(heads)
        best = own[np.arange(words), all_trees(words)].sum(1).max()
        assert own[np.arange(words), heads].sum() == pytest.approx(best, abs=1e-4)


def test_a_planted_tree_of_2000_words_is_found_among_better_arcs_that_form_cycles():
    words = 2000
    scores = np.zeros((1, words + 1, words + 1), np.float32)
    scores[0, np.arange(words), np.arange(1, words + 1)] = 1  # a chain to the root
    scores[0, np.arange(1, words), np.arange(words - 1)] = 1.0001
    assert best_trees(scores, np.array([words], np.int32))[0, :words].tolist() == list(range(1, words + 1))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_scores_of_a_diverged_model_still_give_a_tree(value):
    heads = best_trees(np.full((2, 6, 6), value, np.float32), np.array([5, 0], np.int32))
    assert is_tree(heads[0, :5])
