"""Which columns a model can fill, why it cannot fill the others, and what its user can do about that."""

import logging
import shlex
from collections.abc import Mapping, Sequence
from enum import IntEnum
from pathlib import Path

from parser.config.schema import Config
from parser.data.analyses import LEMMA_RULES, TAG_COLUMNS, TAG_SETS
from parser.data.conllu.sentences import NO_TAG
from parser.data.lexicon import Lexicon
from parser.errors import InputError
from parser.model.description import ModelFolder

COLUMNS = (*TAG_COLUMNS, "LEMMA")
LOSSES = {"UPOS": "upos_loss", "XPOS": "morphology_loss", "FEATS": "morphology_loss", "LEMMA": "lemma_loss"}
USUAL_WEIGHTS = {"upos_loss": 0.5, "morphology_loss": 0.15, "lemma_loss": 0.15}

log = logging.getLogger("arcsweep")


class Reason(IntEnum):
    """Why a model does not fill a column. An ensemble gives the first that any member has."""

    IS_INPUT = 1
    NO_LOSS = 2
    NO_TABLES = 3  # its lexicon does not list train's analyses
    NOT_IN_TREEBANK = 4


def unlearned_columns(config: Config, lexicon: Lexicon) -> dict[str, Reason]:
    """Those that no head has learned."""
    entries = lexicon.entries
    values = {"UPOS": entries["tags"]}
    if entries.get(TAG_SETS) or set(entries["tags"]) <= set(NO_TAG):
        sets = [tags.split("\t") for tags in entries.get(TAG_SETS, [])]
        values |= {"XPOS": [tags[1] for tags in sets], "FEATS": [tags[2] for tags in sets]}
        values["LEMMA"] = entries.get(LEMMA_RULES, [])
    reasons = {}
    for column in COLUMNS:
        if column == "UPOS" and config.tags == "gold":
            reasons[column] = Reason.IS_INPUT
        elif (own := values.get(column)) is not None and set(own) <= set(NO_TAG):
            reasons[column] = Reason.NOT_IN_TREEBANK
        elif not getattr(config, LOSSES[column]):
            reasons[column] = Reason.NO_LOSS
        elif own is None:
            reasons[column] = Reason.NO_TABLES
    return reasons


def columns_to_fill(names: Sequence[str], unfillable: Mapping[str, Reason], model: Path) -> tuple[str, ...]:
    """From the names that the user gave. `all` is those that the model has learned."""
    asked = {name.strip().upper() for name in names}
    if unknown := sorted(asked - {*COLUMNS, "ALL"}):
        raise InputError(f"--fill has {unknown[0].lower()!r}, but takes upos, xpos, feats and lemma, or all.")
    wanted = [column for column in COLUMNS if asked & {column, "ALL"}]
    lacking: dict[Reason, list[str]] = {}
    for column in filter(unfillable.__contains__, wanted):
        lacking.setdefault(unfillable[column], []).append(column)
    if said := " ".join(_advice(columns, reason, model) for reason, columns in lacking.items()):
        if "ALL" not in asked and lacking.keys() != {Reason.IS_INPUT}:
            raise InputError(said)
        log.warning("%s", said)
    return tuple(column for column in wanted if column not in unfillable)


def _advice(columns: list[str], reason: Reason, model: Path) -> str:
    opening = f"This model cannot fill {', '.join(columns)}:"
    if reason == Reason.IS_INPUT:
        return f"{opening} with `tags: gold` it reads the input's, which stays."
    if reason == Reason.NOT_IN_TREEBANK:
        return f"{opening} its treebank had no such column. That takes a model of a treebank that has."
    losses = dict.fromkeys(LOSSES[column] for column in columns)
    cause = "an earlier release trained it"
    if reason == Reason.NO_LOSS:
        cause = f"it was trained with {' and '.join(f'`{loss}`' for loss in losses)} at 0"
    start = shlex.quote(str(ModelFolder.read(model).members[0].folder))  # --from takes no ensemble
    settings = " ".join(f"--set {loss}={USUAL_WEIGHTS[loss]}" for loss in losses)
    command = f"arcsweep train --from {start} {settings} --treebank TREEBANK --out NEW"
    return f"{opening} {cause}. `{command}` makes one that can."
