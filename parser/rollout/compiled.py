"""The rollout on a CPU, wholly in Numba: a step's torch calls cost more than its sums."""

from typing import NamedTuple

import numpy as np
import torch
from numba import njit

from parser.network.network import Scorer
from parser.network.state_encoders import Tables
from parser.network.views import View
from parser.rollout import compiled_attention, compiled_mlp
from parser.rollout.compiled_attention import FlatTables, encode
from parser.rollout.compiled_mlp import FlatMLP, action_scores
from parser.rollout.plain import Step
from parser.transitions.arc_hybrid import States, unfinished
from parser.transitions.steps import Teacher, follow_model, follow_oracle, read_places, read_window


class FlatNetwork(NamedTuple):
    stack: int  # the window's sizes
    buffer: int
    tables: FlatTables
    transition: FlatMLP
    label: FlatMLP


def supports(score: Scorer) -> bool:
    network = score.network
    return (
        isinstance(score.encode, Tables)
        and compiled_attention.supports(score.encode)
        and network.device.type == "cpu"
        and not network.after_state
        and all(
            mlp.activation in compiled_mlp.KERNELS
            for mlp in (network.output.transition, network.output.label)
        )
    )


@torch.no_grad()
def roll_out(score: Scorer, states: States, teacher: Teacher | None = None) -> list[Step]:
    """With a teacher, one step that holds every state. Without, none."""
    assert isinstance(score.encode, Tables)
    output, encoder = score.network.output, score.network.state
    tables = compiled_attention.flatten(score.encode, sum(output.first_widths))
    mlps = compiled_mlp.flatten(output.transition), compiled_mlp.flatten(output.label)
    network = FlatNetwork(*encoder.window, tables, *mlps)
    if teacher is None:
        _parse(states, network)
        return []
    actives, windows, places, verdicts = _teach(states, teacher, network)
    view = View(
        torch.from_numpy(np.concatenate(actives)),
        torch.from_numpy(np.concatenate(windows)),
        torch.from_numpy(np.concatenate(places)) if encoder.reads_places else None,
        len(states.lengths),
        [len(active) for active in actives],
    )
    return [Step(view, np.concatenate(verdicts), {})]


@njit(cache=True)
def _parse(states: States, network: FlatNetwork) -> None:
    active = unfinished(states)
    while len(active):
        follow_model(states, active, _score(states, active, network)[2])
        active = unfinished(states)


@njit(cache=True)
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


@njit(cache=True)
def _score(states: States, active: np.ndarray, network: FlatNetwork) -> tuple[np.ndarray, ...]:
    """The states' windows, places and action scores."""
    window = read_window(states, active, network.stack, network.buffer)
    places = read_places(states, active if network.tables.used else active[:0])
    hidden = encode(network.tables, active, window, places)
    return window, places, action_scores(hidden, network.transition, network.label)
