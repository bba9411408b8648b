import copy
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parser.data.batching import batch_by_length
from parser.data.conllu.reading import read_trees
from parser.data.corpus import Corpus
from parser.data.encoded import ANY_LABEL
from parser.data.projectivity import lifted, non_projective, projective_order
from parser.data.treebank import Treebank
from parser.heads.transition.head import SWAPS_PER_WORD
from parser.heads.transition.systems import states as kernels
from parser.heads.transition.systems.gold_path import walk
from parser.heads.transition.systems.legality import apply
from parser.heads.transition.systems.oracle import CORRECT, ILLEGAL, Gold, cost_of, judge
from parser.heads.transition.systems.states import (
    ARC_HYBRID,
    ARC_STANDARD,
    BUFFER,
    LEFT_ARC,
    RIGHT_ARC,
    SHIFT,
    STACK,
    SWAP,
    SYSTEMS,
    Actions,
)
from parser.heads.transition.systems.steps import Exploration, follow_model, follow_oracle
from parser.heads.transition.systems.windows import Slots, read_window
from tests.parser.heads.transition.plain_transitions import (
    PLAIN_STATES,
    State,
    gold_arcs_through,
    is_projective,
    is_tree,
    most_gold_arcs,
)

LABELS = 3
ACTIONS = Actions(LABELS).size
ONLY = np.array([0])
both_systems = pytest.mark.parametrize("system", SYSTEMS.values(), ids=SYSTEMS)


@st.composite
def trees(draw):
    order = draw(st.permutations(range(draw(st.integers(1, 9)))))
    heads = {order[0]: len(order)}
    for count, word in enumerate(order[1:], 1):
        heads[word] = draw(st.sampled_from(order[:count]))
    return tuple(heads[word] for word in sorted(heads))


def start(heads, system=ARC_HYBRID, error_class=False):
    padded = np.array([[*heads, -1]], np.int32)
    labels = np.array(
        [[ANY_LABEL if h == len(heads) else 1 + w % 2 for w, h in enumerate(padded[0])]], np.int32
    )
    gold = Gold(padded, labels, projective_order(padded[0])[None], np.ones(padded.shape, np.bool_))
    return kernels.initial_states(
        np.array([len(heads)]), Actions(LABELS, 1, error_class), system=system
    ), gold


def copied(arrays):
    return copy.deepcopy(arrays)


def as_plain(states):
    stack, buffer = (tuple(states.items[0, s, : states.sizes[0, s]].tolist()) for s in (STACK, BUFFER))
    return State(stack, buffer[::-1])


def verdicts_of(states, gold):
    verdicts = np.empty(ACTIONS, np.uint8)
    judge(states, gold, 0, verdicts)
    return verdicts


def take(states, gold, transition, label=1):
    cost_of(states, gold, 0, transition, True)
    apply(states, 0, transition, label)


def explore(states, gold, scores, lead):
    exploration = Exploration(gold, np.full((len(states.lengths), 1), float(lead)))
    return follow_oracle(states, exploration, 0, kernels.unfinished(states), scores.astype(np.float32))


@both_systems
@settings(max_examples=300)
@given(trees(), st.data())
def test_any_legal_sequence_ends_in_one_tree_and_always_has_a_correct_action(system, heads, data):
    states, gold = start(heads, system)
    plain = PLAIN_STATES[system].initial(len(heads))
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
    assert ((states.labels[0, :-1] == 0) == (states.heads[0, :-1] == len(heads))).all()


@both_systems
@settings(max_examples=300)
@given(trees(), st.data())
def test_any_sequence_of_correct_actions_builds_the_gold_tree(system, heads, data):
    states, gold = start(heads, system)
    while len(kernels.unfinished(states)):
        action = data.draw(st.sampled_from(np.flatnonzero(verdicts_of(states, gold) == CORRECT).tolist()))
        take(states, gold, *kernels.split_action(action, LABELS))
    assert tuple(states.heads[0, :-1]) == heads
    assert (states.labels[0, :-1] == np.maximum(gold.labels[0, :-1], 0)).all()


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
        verdicts = explore(states, gold, rng.normal(size=(1, ACTIONS)), lead=1)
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
    explore(states, gold, scores, lead)
    assert as_plain(states) == (State((), (1, 2)) if explores else State((0, 1), (2,)))


@both_systems
def test_a_model_that_always_swaps_ends_in_linear_time(system):
    states = kernels.initial_states(np.array([200]), Actions(LABELS), SWAPS_PER_WORD, system)
    scores = np.zeros((1, ACTIONS), np.float32)
    scores[0, SWAP], scores[0, SHIFT] = 2, 1
    steps = 0
    while len(kernels.unfinished(states)):
        follow_model(states, ONLY, scores)
        steps += 1
    assert steps == 2 * 200 * (1 + SWAPS_PER_WORD)
    assert is_tree(states.heads[0, :-1].tolist())


@both_systems
def test_scores_that_are_not_numbers_still_give_a_tree(system):
    states = kernels.initial_states(np.array([6]), Actions(LABELS), system=system)
    while len(kernels.unfinished(states)):
        follow_model(states, ONLY, np.full((1, ACTIONS), np.nan, np.float32))
    assert is_tree(states.heads[0, :-1].tolist())


def test_actions_are_numbered_as_saved_models_expect():
    arcs = [(transition, label) for transition in (LEFT_ARC, RIGHT_ARC) for label in range(LABELS)]
    assert [kernels.split_action(a, LABELS) for a in range(ACTIONS)] == [(SHIFT, -1), (SWAP, -1), *arcs]


def test_arc_standard_parses_the_slides_hearing_as_they_do():
    """A hearing is scheduled on the issue today."""
    states, gold = start((1, 2, 8, 2, 1, 6, 4, 3), ARC_STANDARD)
    assert gold.order[0, :8].tolist() == [0, 1, 5, 6, 2, 3, 4, 7]
    taken = ""
    while len(kernels.unfinished(states)):
        [action] = np.flatnonzero(verdicts_of(states, gold) == CORRECT)
        transition, label = kernels.split_action(action, LABELS)
        take(states, gold, transition, label)
        taken += "sWLR"[transition]
    assert taken == "ssLsss" + "WW" + "sssWW" + "sssWW" + "LRR" + "sL" + "ssRR" + "L"


@given(trees())
def test_lifting_gives_a_projective_tree_and_moves_only_arcs_towards_the_root(heads):
    before = [(head + 1) % (len(heads) + 1) for head in heads]
    after = lifted(before)
    rooted = [(head - 1) % (len(heads) + 1) for head in after]
    assert is_tree(rooted) and is_projective(rooted) and not non_projective(after).any()
    assert (after == before) == is_projective(heads)
    for old, new in zip(before, after, strict=True):
        while old != new:
            assert old != 0
            old = before[old - 1]


@both_systems
@given(trees(), st.data())
def test_a_window_holds_the_outermost_children_and_grandchildren(system, heads, data):
    states, gold = start(heads, system)
    plain, empty = PLAIN_STATES[system].initial(len(heads)), len(heads) + 1
    while len(kernels.unfinished(states)):

        def children(parent, left):
            own = [w for w in range(len(heads)) if states.heads[0, w] == parent and (w < parent) == left]
            return [*sorted(own, reverse=not left), empty, empty]

        stack, buffer = [*plain.stack[::-1], empty, empty], [*plain.buffer, empty]
        expected = [*stack[:1], *buffer[:2]]
        for parent, left in itertools.product([*stack[:2], buffer[0]], [True, False]):
            expected += [*children(parent, left)[:2], children(children(parent, left)[0], left)[0]]
        assert read_window(states, ONLY, Slots(1, 2, 2, 1, 2, 1))[0].tolist() == expected
        transition = data.draw(st.sampled_from(plain.legal()))
        take(states, gold, transition)
        plain = plain.after(transition)[0]


@both_systems
@given(trees(), st.integers(0, 1000))
def test_an_error_state_is_one_wrong_step_off_the_gold_path(system, heads, seed):
    states, gold = start(heads, system, error_class=True)
    size, draws = len(heads) + 1, np.random.default_rng(seed).random((1, 50, 2))
    _, windows, _, verdicts = walk(states, copied(states), gold, Slots(size, size), False, draws)
    assert tuple(states.heads[0, :-1]) == heads
    errors = choices = 0
    for [window], [verdict] in zip(windows, verdicts, strict=True):
        stack, buffer = (
            tuple(w for w in part.tolist() if w < size) for part in (window[:size], window[size:])
        )
        state = PLAIN_STATES[system](stack[::-1], buffer)
        if verdict[-1] != CORRECT:
            right = {kernels.split_action(action, LABELS)[0] for action in np.flatnonzero(verdict == CORRECT)}
            astray = [state.after(transition)[0] for transition in set(state.legal()) - right]
            choices += bool(astray)
        else:
            assert state in astray and (verdict == CORRECT).sum() == 1
            errors += 1
    assert errors == choices


def rebuild_with_the_oracle(sentences, encoded, deprels, system, swap):
    """Within the budget of swaps that parsing has. Returns how many sentences needed one."""
    rng, swapped, budget = np.random.default_rng(0), 0, SWAPS_PER_WORD * swap
    actions = Actions(len(deprels))
    noise = rng.normal(size=(6000, actions.size))
    for batch in batch_by_length(encoded.lengths, 5000):
        rows = encoded.padded_rows(batch)
        states = kernels.initial_states(encoded.lengths[batch], actions, budget, system)
        gold = Gold.of(encoded, rows, swap)
        while count := len(kernels.unfinished(states)):
            explore(states, gold, noise[rng.integers(1000) :][:count], lead=-np.inf)
        swapped += (states.swaps_left < states.lengths * budget).sum()
        for row, tree in enumerate(sentences[index] for index in batch):
            built = ((states.heads[row, : len(tree)] + 1) % (len(tree) + 1)).tolist()
            assert built == tree.heads or (not swap and built == lifted(tree.heads)), tree.location()
            assert [deprels[label] for label in states.labels[row, : len(tree)]] == tree.deprels, (
                tree.location()
            )
    return swapped


def swaps_in_every_system(sentences):
    corpus = Corpus.build(sentences, [])
    return [
        rebuild_with_the_oracle(sentences, corpus.train, corpus.lexicon.deprels, system, swap)
        for swap in (True, False)
        for system in SYSTEMS.values()
    ]


def test_the_oracles_rebuild_the_demo_treebank_and_swap_only_in_non_projective_trees():
    sentences = Treebank("demo").read("train")
    crossing = sum(not is_projective([(h - 1) % (len(s) + 1) for h in s.heads]) for s in sentences)
    assert swaps_in_every_system(sentences) == [crossing, crossing, 0, 0] and crossing > 20


def test_the_oracles_rebuild_every_tree_of_real_treebanks_with_swap_or_lifted(real_files):
    hybrid, standard, *_ = np.sum([swaps_in_every_system(read_trees(path)) for path in real_files], axis=0)
    assert hybrid == standard > 0
