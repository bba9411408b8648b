"""What each source beyond the treebank gained. Only two trials that differ in that source alone can tell."""

from collections.abc import Iterator, Sequence

from orchestration.store.records import Trial
from orchestration.store.sweep_ledger import SweepLedger
from parser.config.files import changed
from parser.evaluation.history import scored_epochs
from reports.records import SourceGain
from reports.text import listed
from search_spaces.scheduler import CLEAR_LEAD
from search_spaces.sources import Source, encoders_of, sources_of, switched_off

NO_TIME = "The time ended before its first trial."
USELESS_TEXT = "It has too few sentences in the treebank's language."
BRING = {
    "encoder": "an encoder that knows the language (--pretrained NAME)",
    "text": "plain text in the language (--text FILE)",
    "treebank": "a related treebank (--extra-train FOLDER)",
}
BRING_AGAIN = {"text": "more or other plain text (--text FILE)"}  # where what was given gained nothing


def source_gains(ledger: SweepLedger, trials: Sequence[Trial], members: Sequence[int]) -> list[SourceGain]:
    definition, data = ledger.definition, ledger.definition.data
    scored = _comparable(trials)
    search = ledger.stages.get("search")
    barred = ((search and search.result) or {}).get("without", {})
    found = []
    for source, own in _sources(ledger):
        having = [trial for trial in scored if source in sources_of(trial.config, bool(data.extra_names))]
        pairs = [(one, other) for one in having for other in scored if _is_without(one, other, source)]
        own.used = any(trial.number in members for trial in having)
        if pairs:
            one, other = max(pairs, key=lambda pair: _common_epochs(*pair))
            own.epochs, own.trials = _common_epochs(one, other), [one.number, other.number]
            own.gain = _lead(one, other)
        elif not having and source.kind == "encoder":
            own.left_out = barred.get(source.key, NO_TIME)
        found.append(own)
    found += [
        SourceGain(kind="encoder", name=name, left_out=why) for name, why in definition.left_out.items()
    ]
    if "text" in data.credits and "text" not in data.checksums:
        found.append(SourceGain(kind="text", name=data.credits["text"].name, left_out=USELESS_TEXT))
    return found


def weakened_base(ledger: SweepLedger, trials: Sequence[Trial]) -> list[str]:
    """A warning for each further treebank that the base reads, and that it would do better without."""
    scored = _comparable(trials)
    if not scored or (base := scored[0]).number != 0:
        return []
    warnings = []
    for source, own in _sources(ledger):
        if source.kind == "treebank" and source in sources_of(base.config, True):
            other = next((other for other in scored[1:] if _is_without(base, other, source)), None)
            if other and (loss := _lead(other, base)) > 0:
                warnings.append(
                    f"A gain over the base flatters the search: the base reads {own.name}, "
                    f"and is {loss:.2f} behind trial {other.number}, which does not."
                )
    return warnings


def advice(gains: Sequence[SourceGain]) -> list[str]:
    """The kinds of source that the search lacked, or that gained nothing."""
    least = {"encoder": CLEAR_LEAD}
    had = {
        own.kind
        for own in gains
        if not own.left_out and (own.gain is None or own.gain > least.get(own.kind, 0))
    }
    given = {own.kind for own in gains}
    wanted = [
        BRING_AGAIN.get(kind, text) if kind in given else text
        for kind, text in BRING.items()
        if kind not in had
    ]
    return [f"What could add more: {listed(wanted)}."] if wanted else []


def _comparable(trials: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.history and trial.datasets == 1 and trial.state != "failed"]


def _sources(ledger: SweepLedger) -> Iterator[tuple[Source, SourceGain]]:
    definition, data = ledger.definition, ledger.definition.data
    for name in encoders_of(definition.space, definition.base):
        yield Source("encoder", name), SourceGain(kind="encoder", name=name)
    if "vectors" in data.checksums:
        names = [
            data.credits[part].name
            for part in ("vectors", "text")
            if part in data.credits.keys() & data.checksums
        ]
        kind = "text" if "text" in data.checksums else "vectors"
        name = ("Vectors from " + " and ".join(names)) if names else "The word vectors"
        yield Source("vectors"), SourceGain.model_validate({"kind": kind, "name": name})
    is_apart = isinstance(definition.base.extra_share, tuple)
    for index, name in enumerate(data.extra_names if is_apart else [", ".join(data.extra_names)]):
        if name:
            yield Source("treebank", index), SourceGain(kind="treebank", name=name)


def _is_without(one: Trial, other: Trial, source: Source) -> bool:
    if one.seed != other.seed or one.config.lr != other.config.lr:  # quick to tell, in a sweep of thousands
        return False
    return changed(one.config, switched_off(one.config, source)).identity() == other.identity


def _lead(one: Trial, other: Trial) -> float:
    epochs = _common_epochs(one, other)
    ahead, behind = (max(trial.objective.curve(trial.history[:epochs])) for trial in (one, other))
    return ahead - behind


def _common_epochs(one: Trial, other: Trial) -> int:
    """The last after which both were scored."""
    return max(set.intersection(*({epoch.epoch for epoch in scored_epochs(t.history)} for t in (one, other))))
