"""The rollout wholly in Numba: a step's torch calls cost more than its sums.

From a GPU, a batch's tables are copied to the host once, so that no step waits for the device.
"""

from typing import NamedTuple

import numpy as np
import torch

from parser.devices import kernels_are_on
from parser.heads.transition.classifier.classifier import Scorer
from parser.heads.transition.classifier.state_encoders import Tables
from parser.heads.transition.rollout import compiled_attention
from parser.heads.transition.rollout.compiled_attention import FlatTables, encode
from parser.heads.transition.rollout.plain import Step
from parser.heads.transition.systems.beam import Beam, advance, keep_best, movers, start_beam
from parser.heads.transition.systems.states import FIRST_ARC_ACTION, LEFT_ARC, RIGHT_ARC, States, unfinished
from parser.heads.transition.systems.steps import Exploration, follow_model, follow_oracle
from parser.heads.transition.systems.windows import Slots, read_positions, read_window
from parser.heads.transition.views import View
from parser.kernels.compiling import kernel
from parser.layers import compiled_mlp
from parser.layers.compiled_mlp import FlatMLP, run_mlp


class FlatClassifier(NamedTuple):
    slots: Slots
    tables: FlatTables
    transition: FlatMLP
    label: FlatMLP


def supports(score: Scorer) -> bool:
    classifier = score.classifier
    return (
        kernels_are_on()
        and type(score.encode) is Tables
        and compiled_attention.supports(score.encode)
        and not classifier.after_state
        and all(
            mlp.activation in compiled_mlp.KERNELS
            for mlp in (classifier.output.transition, classifier.output.label)
        )
    )


@torch.no_grad()
def roll_out(score: Scorer, states: States, exploration: Exploration | None = None) -> list[Step]:
    """In training, one step that holds every state. In parsing, none."""
    classifier = _flatten(score)
    if exploration is None:
        _parse(states, classifier)
        return []
    *seen, verdicts = _explore(states, exploration, classifier)
    view = View.of_steps(
        seen, states.batch_size, score.classifier.state.reads_positions, score.classifier.device
    )
    return [Step(view, np.concatenate(verdicts), {})]


@torch.no_grad()
def beam_search(score: Scorer, states: States, width: int) -> None:
    keep_best(_search(start_beam(states, width), start_beam(states, width), _flatten(score)), states)


def _flatten(score: Scorer) -> FlatClassifier:
    assert isinstance(score.encode, Tables)
    output = score.classifier.output
    tables = compiled_attention.flatten(score.encode, sum(output.first_widths))
    mlps = compiled_mlp.flatten(output.transition), compiled_mlp.flatten(output.label)
    return FlatClassifier(score.classifier.state.window, tables, *mlps)


@kernel
def _search(beam: Beam, spare: Beam, classifier: FlatClassifier) -> Beam:
    active = movers(beam)
    while len(active):
        advance(beam, active, _score(beam.states, active, classifier)[2], spare)
        beam, spare = spare, beam
        active = movers(beam)
    return beam


@kernel
def _parse(states: States, classifier: FlatClassifier) -> None:
    active = unfinished(states)
    while len(active):
        follow_model(states, active, _score(states, active, classifier)[2])
        active = unfinished(states)


@kernel
def _explore(
    states: States, exploration: Exploration, classifier: FlatClassifier
) -> tuple[list[np.ndarray], ...]:
    actives, verdicts = [], []  # type: ignore[var-annotated]
    windows, all_positions = [], []
    active = unfinished(states)
    while len(active):
        window, positions, scores = _score(states, active, classifier)
        verdicts.append(follow_oracle(states, exploration, len(actives), active, scores))
        actives.append(active)
        windows.append(window)
        all_positions.append(positions)
        active = unfinished(states)
    return actives, windows, all_positions, verdicts


@kernel
def _score(states: States, active: np.ndarray, classifier: FlatClassifier) -> tuple[np.ndarray, ...]:
    """The states' windows, positions and action scores."""
    window = read_window(states, active, classifier.slots)
    positions = read_positions(states, active if classifier.tables.used else active[:0])
    hidden = encode(classifier.tables, active % states.batch_size, window, positions)
    return window, positions, _action_scores(hidden, classifier, states.actions.labels)


@kernel
def _action_scores(hidden: np.ndarray, classifier: FlatClassifier, labels: int) -> np.ndarray:
    """[states, actions], from the first hidden layer of both MLPs: a transition's score plus a label's."""
    transitions = run_mlp(classifier.transition, hidden, 0)
    scores = run_mlp(classifier.label, hidden, classifier.transition.widths[0])
    for row in range(len(scores)):
        for kind in range(transitions.shape[1]):
            count, score = labels if LEFT_ARC <= kind <= RIGHT_ARC else 1, transitions[row, kind]
            first = np.uint64(min(kind, FIRST_ARC_ACTION) + max(0, kind - LEFT_ARC) * labels)
            for action in range(first, first + np.uint64(count)):
                scores[row, action] += score
    return scores
