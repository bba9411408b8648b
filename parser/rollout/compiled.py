"""The rollout wholly in Numba: a step's torch calls cost more than its sums.

From a GPU, a batch's tables are copied to the host once, so that no step waits for the device.
"""

from typing import NamedTuple

import numpy as np
import torch

from parser.kernels.compiling import kernel
from parser.network.network import Scorer
from parser.network.state_encoders import Tables
from parser.network.views import View
from parser.rollout import compiled_attention, compiled_mlp
from parser.rollout.compiled_attention import FlatTables, encode
from parser.rollout.compiled_mlp import FlatMLP, action_scores
from parser.rollout.plain import Step
from parser.transitions.beam import Beam, advance, keep_best, movers, start_beam
from parser.transitions.states import States, unfinished
from parser.transitions.steps import Teacher, follow_model, follow_oracle
from parser.transitions.windows import Slots, read_places, read_window


class FlatNetwork(NamedTuple):
    slots: Slots
    tables: FlatTables
    transition: FlatMLP
    label: FlatMLP


def supports(score: Scorer) -> bool:
    network = score.network
    return (
        type(score.encode) is Tables
        and compiled_attention.supports(score.encode)
        and not network.after_state
        and all(
            mlp.activation in compiled_mlp.KERNELS
            for mlp in (network.output.transition, network.output.label)
        )
    )


@torch.no_grad()
def roll_out(score: Scorer, states: States, teacher: Teacher | None = None) -> list[Step]:
    """With a teacher, one step that holds every state. Without, none."""
    network = _flatten(score)
    if teacher is None:
        _parse(states, network)
        return []
    *seen, verdicts = _teach(states, teacher, network)
    view = View.of_steps(seen, states.batch_size, score.network.state.reads_places, score.network.device)
    return [Step(view, np.concatenate(verdicts), {})]


@torch.no_grad()
def beam_search(score: Scorer, states: States, width: int) -> None:
    keep_best(_search(start_beam(states, width), start_beam(states, width), _flatten(score)), states)


def _flatten(score: Scorer) -> FlatNetwork:
    assert isinstance(score.encode, Tables)
    output = score.network.output
    tables = compiled_attention.flatten(score.encode, sum(output.first_widths))
    mlps = compiled_mlp.flatten(output.transition), compiled_mlp.flatten(output.label)
    return FlatNetwork(score.network.state.window, tables, *mlps)


@kernel
def _search(beam: Beam, spare: Beam, network: FlatNetwork) -> Beam:
    active = movers(beam)
    while len(active):
        advance(beam, active, _score(beam.states, active, network)[2], spare)
        beam, spare = spare, beam
        active = movers(beam)
    return beam


@kernel
def _parse(states: States, network: FlatNetwork) -> None:
    active = unfinished(states)
    while len(active):
        follow_model(states, active, _score(states, active, network)[2])
        active = unfinished(states)


@kernel
def _teach(states: States, teacher: Teacher, network: FlatNetwork) -> tuple[list[np.ndarray], ...]:
    actives, verdicts = [], []  # type: ignore[var-annotated]
    windows, all_places = [], []
    active = unfinished(states)
    while len(active):
        window, places, scores = _score(states, active, network)
        verdicts.append(follow_oracle(states, teacher, len(actives), active, scores))
        actives.append(active)
        windows.append(window)
        all_places.append(places)
        active = unfinished(states)
    return actives, windows, all_places, verdicts


@kernel
def _score(states: States, active: np.ndarray, network: FlatNetwork) -> tuple[np.ndarray, ...]:
    """The states' windows, places and action scores."""
    window = read_window(states, active, network.slots)
    places = read_places(states, active if network.tables.used else active[:0])
    hidden = encode(network.tables, active % states.batch_size, window, places)
    return window, places, action_scores(hidden, network.transition, network.label)
