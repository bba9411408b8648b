"""What a parser reads beyond its treebank, and how a search chooses: encoders, vectors and further treebanks.

A probe is the base with one source switched on or off. Later trials take the sources that the probes favour.
"""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from parser.config.schema import Config
from search_spaces.scheduler import CLEAR_LEAD
from search_spaces.space import Params, Space

Leads = Sequence[tuple[Params, float | None]]  # each probe, and its lead over the base


class Source(NamedTuple):
    kind: Literal["encoder", "vectors", "treebank"]
    key: str | int = ""  # an encoder's name, or a treebank's index


def sources_of(config: Config, has_treebanks: bool) -> list[Source]:
    """Further treebanks that have one share for all count as one."""
    shares = config.extra_shares(1) if has_treebanks else []
    return [
        *([Source("encoder", config.pretrained)] if config.encoder_name else []),
        *[Source("vectors")] * (config.vectors != "none"),
        *(Source("treebank", index) for index, share in enumerate(shares) if share),
    ]


def switched_off(config: Config, source: Source) -> Params:
    """The changes that take it away."""
    if source.kind != "treebank":
        return {"pretrained_use" if source.kind == "encoder" else "vectors": "none"}
    if isinstance(config.extra_share, tuple):
        return {"extra_share": [share * (i != source.key) for i, share in enumerate(config.extra_share)]}
    return {"extra_share": 0.0}


def encoders_of(space: Space, base: Config) -> list[str]:
    """Those that a trial may read."""
    return [] if space.values_of("pretrained_use", base) == ["none"] else space.values_of("pretrained", base)


def probes_of(space: Space, base: Config) -> list[Params]:
    """As changes to the base."""
    if space.strategy != "portfolio":
        return []
    probes = [
        {"pretrained_use": use, "pretrained": name}
        for use in space.values_of("pretrained_use", base)
        for name in encoders_of(space, base)
        if use != "none" and (use, name) != (base.pretrained_use, base.pretrained)
    ]
    for source in sources_of(base, has_treebanks=True):
        changes = switched_off(base, source)
        if all(key in space.parameters and space.parameters[key].contains(v) for key, v in changes.items()):
            probes.append(changes)
    return probes


def favoured(base: Config, leads: Leads, barred: Collection[str], turn: int) -> Params:
    """A new trial's sources, from each probe's lead over the base. Until that is known, a source is used."""
    values = {key: getattr(base, key) for key in ("pretrained_use", "pretrained", "vectors", "extra_share")}
    if encoders := _leading([(p, lead) for p, lead in leads if p.get("pretrained") not in (None, *barred)]):
        values |= encoders[turn % len(encoders)]
    for probe, lead in leads:
        least = CLEAR_LEAD if "vectors" in probe else 0  # vectors cost little time, so a tie keeps them
        if "pretrained" in probe or (lead or 0) <= least:
            continue
        if isinstance(shares := probe.get("extra_share"), list):
            probe = {"extra_share": list(map(min, shares, values["extra_share"]))}
        values |= probe
    shares = values["extra_share"]
    return values | {"extra_share": list(shares) if isinstance(shares, tuple) else shares}


def _leading(encoders: Leads) -> list[Params]:
    """All that a probe cannot tell from the best. They take turns, which also makes an ensemble diverse."""
    if not (ahead := [(p, lead) for p, lead in encoders if lead is not None and lead > CLEAR_LEAD]):
        return [p for p, lead in encoders if lead is None][:1]
    best = max(lead for _, lead in ahead)
    return [p for p, lead in ahead if lead > best - CLEAR_LEAD]
