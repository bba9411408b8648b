"""Beam search against greedy search, and against trying every parse."""

import copy

import numpy as np
import pytest
import torch

from parser.data.encoded import EncodedTrees
from parser.heads.transition.rollout import compiled, plain, roll_out
from parser.heads.transition.rollout.static import follow_gold
from parser.heads.transition.systems.beam import advance, keep_best, movers, start_beam
from parser.heads.transition.systems.legality import apply, legal_actions
from parser.heads.transition.systems.oracle import CORRECT, Gold
from parser.heads.transition.systems.states import (
    FINISHED,
    SYSTEMS,
    TRANSITIONS,
    Actions,
    initial_states,
    split_action,
    unfinished,
)
from parser.model.inspection import trace
from tests.parser.heads.transition.plain_transitions import is_tree
from tests.support import SET_TINY, first_states, tiny_trainer, transition_head

MODELS = [
    {"system": system, **more}
    for system in SYSTEMS
    for more in ({}, {"error_states": True, "window_parents": 1}, {"state": "finished", "swap": False})
]
every_model = pytest.mark.parametrize("options", MODELS, ids=lambda v: "/".join(map(str, v.values())))
both_searches = pytest.mark.parametrize(
    "search", [plain.beam_search, compiled.beam_search], ids=["plain", "compiled"]
)


def result(states):
    return states.heads.tolist(), states.labels.tolist()


@every_model
@both_searches
def test_a_beam_of_one_is_greedy(corpus, options, search):
    trainer = tiny_trainer(corpus, **options)
    trainer.run_epoch()
    score, greedy = first_states(trainer.model, [sentence.forms for sentence in corpus.dev])
    beamed = copy.deepcopy(greedy)
    list(roll_out(score, greedy))
    search(score, beamed, 1)
    assert result(beamed) == result(greedy)


@torch.no_grad()
def best_of_all(score, states, labels):
    """The highest log-probability of any way to the end, and its states. Labels bear on no later score."""
    active = unfinished(states)
    if not len(active):
        return 0.0, states
    scores = score(plain.view_of(score, states, active))[0][0].double()
    spans = [range(*legal_actions(states, 0, transition)) for transition in range(TRANSITIONS)]
    total = scores[
        [action for span in spans for action in span] + [-1] * states.actions.error_class
    ].logsumexp(0)
    ways = []
    for span in filter(None, spans):
        action, after = max(span, key=lambda action: scores[action]), copy.deepcopy(states)
        apply(after, 0, *split_action(action, labels))
        rest, end = best_of_all(score, after, labels)
        ways.append((float(scores[action] - total) + rest, end))
    return max(ways, key=lambda way: way[0])


@every_model
def test_a_wide_beam_finds_the_best_of_all_parses(corpus, options):
    differs_from_greedy = False
    for seed in range(3):
        model = tiny_trainer(corpus, seed, **options).model
        for table in model.network.encoder.embeddings.parameters():
            table.data *= 30  # so that an untrained model's scores depend on the words
        sentences = [corpus.dev[seed].forms[:length] for length in (1, 2, 3)]
        ends = [
            best_of_all(*first_states(model, [forms]), len(model.lexicon.deprels))[1] for forms in sentences
        ]
        best = [transition_head(model).tree(end, 0) for end in ends]
        for search in (plain.beam_search, compiled.beam_search):
            score, states = first_states(model, sentences)
            search(score, states, 2000)
            assert [transition_head(model).tree(states, row) for row in range(len(sentences))] == best
        differs_from_greedy |= model.predict(sentences) != best
    assert differs_from_greedy


@pytest.mark.parametrize("system", SYSTEMS.values(), ids=SYSTEMS)
@pytest.mark.parametrize("broken", [None, np.nan, np.inf])
def test_hypotheses_that_swap_stay_level_with_the_others_and_any_scores_give_trees(system, broken):
    rng, states = np.random.default_rng(0), initial_states(np.array([9, 0, 4]), Actions(3), 10, system)
    beam, spare, lengths_differed = start_beam(states, 5), start_beam(states, 5), False
    while len(active := movers(beam)):
        scores = rng.normal(size=(len(active), Actions(3).size)).astype(np.float32)
        if broken:
            scores[rng.random(scores.shape) < 0.3] = broken
        advance(beam, active, scores, spare)
        beam, spare = spare, beam
        rows = np.arange(beam.counts[0]) * 3
        assert np.ptp(beam.shifted[rows] + beam.states.sizes[rows, FINISHED]) <= 1
        lengths_differed |= len(set(beam.states.swaps_left[rows])) > 1
    keep_best(beam, states)
    assert (
        lengths_differed and is_tree(states.heads[0, :9].tolist()) and is_tree(states.heads[2, :4].tolist())
    )


def test_a_model_learns_to_tell_error_states_from_gold_ones(corpus):
    trainer = tiny_trainer(corpus, system="arc-standard", error_states=True, window_parents=2, epochs=25)
    for _ in range(25):
        trainer.run_epoch()
    unseen = EncodedTrees.encode(corpus.dev, corpus.lexicon)
    gold = Gold.of(unseen, unseen.padded_rows(np.arange(len(corpus.dev))), swap=True)
    score, states = first_states(trainer.model, [sentence.forms for sentence in corpus.dev])
    view, verdicts, _ = follow_gold(
        transition_head(trainer.model).classifier, states, gold, np.random.default_rng(0)
    )
    drained, astray = score(view)[0].softmax(1)[:, -1], verdicts[:, -1] == CORRECT
    assert drained[~astray].mean() < 0.3 and drained[astray].mean() > 0.6


def test_a_trace_shows_the_beams_own_parse(corpus):
    model = tiny_trainer(corpus, system="arc-standard", beam=4).model
    sentences = [sentence.forms for sentence in corpus.dev[:5]]
    for traced, tree in zip(trace(model, sentences)["sentences"], model.predict(sentences), strict=True):
        assert {"HEAD": traced["heads"], "DEPREL": traced["deprels"]} == tree
        arcs = {step["dependent"]: step["deprel"] for step in traced["steps"] if step["deprel"]}
        assert arcs == dict(enumerate(tree["DEPREL"]))


def test_the_width_can_be_changed_when_parsing(cli, small, tmp_path):
    dev = small / "small-ud-dev.conllu"
    options = [*SET_TINY, "--set", "beam=4", "--epochs", 2]
    trained = cli("train", "basic", "--treebank", small, *options, "--out", "m", "--json")
    parses = {width: cli("parse", "m", dev, "--beam", width).out for width in (1, 4)}
    assert cli("parse", "m", dev).out == parses[4] != parses[1]
    (tmp_path / "parsed").write_text(parses[4])
    assert cli("eval", dev, "parsed", "--json").json["las"] == trained.json["dev"]["las"]
    assert cli("parse", "m", dev, "--beam", 0).refused("at least 1")
    assert cli("parse", "m", dev, "--beam", 10**6).refused("at most 256")
    margin = ["--set", "error_states=true", "--set", "loss=margin"]
    assert cli("train", "--treebank", small, "--out", "n", *margin).refused("cross-entropy")
