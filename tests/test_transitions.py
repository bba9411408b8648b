import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parser.data.batching import batch_by_length
from parser.data.corpus import Corpus
from parser.data.sentences import read_trees
from parser.data.treebank import Treebank
from parser.model import SWAPS_PER_WORD
from parser.transitions import arc_hybrid as kernels
from parser.transitions.arc_hybrid import BUFFER, LEFT_ARC, RIGHT_ARC, ROOT_LABEL, SHIFT, STACK, SWAP
from parser.transitions.oracle import ANY_LABEL, CORRECT, ILLEGAL, Gold, cost_of, judge, projective_order
from parser.transitions.steps import Teacher, follow_model, follow_oracle
from tests.plain_arc_hybrid import State, gold_arcs_through, is_projective, is_tree, most_gold_arcs

LABELS = 3
ACTIONS = kernels.action_count(LABELS)
ONLY = np.array([0])


@st.composite
def trees(draw):
    order = draw(st.permutations(range(draw(st.integers(1, 9)))))
    heads = {order[0]: len(order)}
    for count, word in enumerate(order[1:], 1):
        heads[word] = draw(st.sampled_from(order[:count]))
    return tuple(heads[word] for word in sorted(heads))


def start(heads):
    padded = np.array([[*heads, -1]], np.int32)
    labels = np.array(
        [[ANY_LABEL if h == len(heads) else 1 + w % 2 for w, h in enumerate(padded[0])]], np.int32
    )
    gold = Gold(padded, labels, projective_order(padded[0])[None], np.ones(padded.shape, np.bool_))
    return kernels.initial_states(np.array([len(heads)])), gold


def copied(arrays):
    return type(arrays)(*(array.copy() for array in arrays))


def as_plain(states):
    stack, buffer = (tuple(states.items[0, s, : states.sizes[0, s]].tolist()) for s in (STACK, BUFFER))
    return State(stack, buffer[::-1])


def verdicts_of(states, gold):
    verdicts = np.empty(ACTIONS, np.uint8)
    judge(states, gold, 0, verdicts)
    return verdicts


def take(states, gold, transition, label=1):
    cost_of(states, gold, 0, transition, True)
    kernels.apply(states, 0, transition, label)


def teach(states, gold, scores, lead):
    teacher = Teacher(gold, np.full((len(states.lengths), 1), float(lead)))
    return follow_oracle(states, teacher, 0, kernels.unfinished(states), scores.astype(np.float32))


@settings(max_examples=300)
@given(trees(), st.data())
def test_any_legal_sequence_ends_in_one_tree_and_always_has_a_correct_action(heads, data):
    states, gold = start(heads)
    plain = State.initial(len(heads))
    while len(kernels.unfinished(states)):
        verdicts = verdicts_of(states, gold)
        assert (verdicts == CORRECT).any()
        legal = [kernels.split_action(action, LABELS) for action in np.flatnonzero(verdicts != ILLEGAL)]
        assert {transition for transition, _ in legal} == set(plain.legal())
        transition, label = data.draw(st.sampled_from(legal))
        take(states, gold, transition, label)
        plain, arc = plain.after(transition)
        assert as_plain(states) == plain
        assert arc is None or states.heads[0, arc[1]] == arc[0]
    assert is_tree(states.heads[0, :-1].tolist())
    assert ((states.labels[0, :-1] == ROOT_LABEL) == (states.heads[0, :-1] == len(heads))).all()


@settings(max_examples=300)
@given(trees(), st.data())
def test_any_sequence_of_correct_actions_builds_the_gold_tree(heads, data):
    states, gold = start(heads)
    while len(kernels.unfinished(states)):
        action = data.draw(st.sampled_from(np.flatnonzero(verdicts_of(states, gold) == CORRECT).tolist()))
        take(states, gold, *kernels.split_action(action, LABELS))
    assert tuple(states.heads[0, :-1]) == heads
    assert (states.labels[0, :-1] == np.maximum(gold.labels[0, :-1], ROOT_LABEL)).all()


@pytest.mark.parametrize(("length", "count"), [(1, 1), (2, 2), (3, 7), (4, 30), (5, 143)])
def test_costs_equal_brute_force_in_every_state_of_every_projective_tree(length, count):
    def check(states, gold, heads):
        plain = as_plain(states)
        for transition in plain.legal(textbook=True):
            lost = most_gold_arcs(plain, heads) - gold_arcs_through(plain, transition, heads)
            assert cost_of(states, gold, 0, transition, False) == lost, (heads, plain, transition)
            following = copied(states), copied(gold)
            take(*following, transition)
            check(*following, heads)

    candidates = itertools.product(range(length + 1), repeat=length)
    projective = [heads for heads in candidates if is_tree(heads) and is_projective(heads)]
    assert len(projective) == count
    for heads in projective:
        check(*start(heads), heads)


@given(trees(), st.integers(0, 1000))
def test_exploration_swaps_exactly_where_the_oracle_does(heads, seed):
    states, gold = start(heads)
    rng = np.random.default_rng(seed)
    while len(kernels.unfinished(states)):
        before = states.swaps_left[0]
        verdicts = teach(states, gold, rng.normal(size=(1, ACTIONS)), lead=1)
        assert (states.swaps_left[0] < before) == (verdicts[0, SWAP] == CORRECT)


@pytest.mark.parametrize(
    ("wrong_score", "lead", "explores"),
    [(1, -np.inf, False), (1, 0, True), (-0.5, 0, False), (-0.5, 1, True), (-2, 1, False)],
)
def test_a_wrong_action_is_followed_when_the_correct_one_lacks_its_lead(wrong_score, lead, explores):
    states, gold = start((2, 0))  # after SHIFT, only SHIFT is correct
    take(states, gold, SHIFT)
    scores = np.full((1, ACTIONS), -9.0)
    scores[0, SHIFT], scores[0, kernels.FIRST_ARC_ACTION + 1] = 0, wrong_score
    teach(states, gold, scores, lead)
    assert as_plain(states) == (State((), (1, 2)) if explores else State((0, 1), (2,)))


def test_a_model_that_always_swaps_ends_in_linear_time():
    states = kernels.initial_states(np.array([200]), SWAPS_PER_WORD)
    scores = np.zeros((1, ACTIONS), np.float32)
    scores[0, SWAP], scores[0, SHIFT] = 2, 1
    steps = 0
    while len(kernels.unfinished(states)):
        follow_model(states, ONLY, scores)
        steps += 1
    assert steps == 2 * 200 * (1 + SWAPS_PER_WORD)
    assert is_tree(states.heads[0, :-1].tolist())


def test_scores_that_are_not_numbers_still_give_a_tree():
    states = kernels.initial_states(np.array([6]))
    while len(kernels.unfinished(states)):
        follow_model(states, ONLY, np.full((1, ACTIONS), np.nan, np.float32))
    assert is_tree(states.heads[0, :-1].tolist())


def test_actions_are_numbered_as_saved_models_expect():
    arcs = [(transition, label) for transition in (LEFT_ARC, RIGHT_ARC) for label in range(LABELS)]
    assert [kernels.split_action(a, LABELS) for a in range(ACTIONS)] == [(SHIFT, -1), (SWAP, -1), *arcs]


def rebuild_with_the_oracle(sentences):
    """Within the budget of swaps that parsing has. Returns how many sentences needed one."""
    corpus = Corpus.build(sentences, [])
    encoded, deprels = corpus.train, corpus.lexicon.deprels
    rng, swapped = np.random.default_rng(0), 0
    noise = rng.normal(size=(6000, kernels.action_count(len(deprels))))
    for batch in batch_by_length(encoded.lengths, 5000):
        rows = encoded.padded_rows(batch)
        states = kernels.initial_states(encoded.lengths[batch], SWAPS_PER_WORD)
        gold = Gold(
            encoded.heads[rows], encoded.labels[rows], encoded.order[rows], np.ones(rows.shape, np.bool_)
        )
        while count := len(kernels.unfinished(states)):
            teach(states, gold, noise[rng.integers(1000) :][:count], lead=-np.inf)
        swapped += (states.swaps_left < states.lengths * SWAPS_PER_WORD).sum()
        for row, tree in enumerate(sentences[index] for index in batch):
            assert ((states.heads[row, : len(tree)] + 1) % (len(tree) + 1)).tolist() == tree.heads, (
                tree.place()
            )
            assert [deprels[label] for label in states.labels[row, : len(tree)]] == tree.deprels, tree.place()
    return swapped


def test_the_oracle_rebuilds_the_demo_treebank_and_swaps_only_in_non_projective_trees():
    sentences = Treebank("demo").read("train")
    crossing = sum(not is_projective([(h - 1) % (len(s) + 1) for h in s.heads]) for s in sentences)
    assert rebuild_with_the_oracle(sentences) == crossing > 20


def test_the_oracle_rebuilds_every_tree_of_every_real_treebank(treebanks):
    files = sorted(treebanks.rglob("*.conllu"))
    assert files
    assert sum(rebuild_with_the_oracle(read_trees(path)) for path in files) > 0
