"""The options that a search gains from its encoders, vectors and further treebanks."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from parser.config.files import changed
from parser.config.origin import changes_between
from search_spaces.files import Plan, in_dependency_order
from search_spaces.space import Parameter, Params

SHARES = (1.0, 0.5, 2.0, 4.0)  # of a further treebank; the first is the base's
MOST_APART = 4  # further treebanks that are switched one by one. More go together
TARGET_ALONE_AFTER = [None, 20, 40]  # epochs
ENCODER_DEPTH = 0.75  # the same in all trials, so that an ensemble's members share the encoder's work


def with_sources(plan: Plan, encoders: Sequence[str], tunes: bool, has_vectors: bool, treebanks: int) -> Plan:
    """A portfolio also searches these, but for the options that its space or the user has set."""
    if plan.space.strategy != "portfolio":
        return plan
    choices: dict[str, list] = {"vectors": ["frozen", "none"]} if has_vectors else {}
    values: Params = {}
    if encoders:
        choices |= {"pretrained_use": ["none", "frozen", *["tuned"] * tunes], "pretrained": list(encoders)}
        values |= {"pretrained": encoders[0], "pretrained_depth": ENCODER_DEPTH}
    if treebanks:
        choices |= {"extra_share": _share_choices(treebanks), "extra_epochs": TARGET_ALONE_AFTER}
        values["extra_share"] = choices["extra_share"][0]
    taken = {*plan.fixed, *plan.space.parameters}
    base = changed(plan.base, {key: value for key, value in values.items() if key not in taken})
    added = {key: Parameter(choices=own) for key, own in choices.items() if key not in taken}
    parameters = in_dependency_order(plan.space.parameters | added, "The space")
    origin = plan.origin.model_copy(
        update={"changes": plan.origin.changes | changes_between(plan.base, base)}
    )
    return replace(
        plan, space=plan.space.model_copy(update={"parameters": parameters}), base=base, origin=origin
    )


def _share_choices(treebanks: int) -> list:
    if not 1 < treebanks <= MOST_APART:
        return [*SHARES, 0.0]
    lists = (own for share in SHARES for own in product((share, 0.0), repeat=treebanks))
    return list(map(list, dict.fromkeys(lists)))
