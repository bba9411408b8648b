"""Where two models go wrong, as tables and in words."""

from reports.records import Matchup
from reports.rendering.tables import Cell, Signed, Table
from reports.statistics.errors import ALL, IN_NON_PROJECTIVE, LONG, LONG_ARC, NON_PROJECTIVE, Slice

ONE_SEED = "One seed, chosen on dev, may be luck. “arcsweep confirm” trains the best configs on more."


def error_table(name: str, matchup: Matchup, view: str, slices: list[Slice]) -> Table:
    names = [contender.name for contender in matchup.contenders]
    rows: list[list[Cell]] = []
    for each in slices:
        rows.append([each.label, each.words, *each.scores])
        if names[1:]:
            rows[-1] += [Signed(each.scores[1] - each.scores[0])]
            rows[-1] += map(Signed, each.gap.interval) if each.gap else [None, None]
    header = [view, "Words", *names, *(["Difference", "From", "To"] if names[1:] else [])]
    caption = f"{matchup.split.capitalize()} {matchup.label} by {view.lower()}" + (
        ", with 95% intervals." if names[1:] else "."
    )
    return Table(f"{name}-{view.lower().replace(' ', '-')}", caption, header, rows)


def doubts_of(matchup: Matchup) -> list[str]:
    """Why the trials support no finding, if they do not."""
    lone = min(len(contender.right) for contender in matchup.contenders) < 2
    return [*matchup.doubts, *[ONE_SEED] * lone]


def findings(matchup: Matchup, views: dict[str, list[Slice]]) -> list[str]:
    """The answer for all, long and non-projective arcs, a sentence each. With doubts, there is none."""
    if len(matchup.contenders) < 2 or doubts_of(matchup):
        return []
    found = {each.label: each for each in [*views["Arc length"], *views["Projectivity"]]}
    reference, challenger = (contender.name for contender in matchup.contenders)
    said = []
    kinds = {
        ALL: "all arcs",
        LONG: f"arcs of {LONG_ARC} words or more",
        NON_PROJECTIVE: "non-projective arcs",
        IN_NON_PROJECTIVE: "arcs in non-projective sentences",
    }
    for label, kind in kinds.items():
        if (each := found.get(label)) is None:
            said.append(f"The {matchup.split} data has no {kind}.")
        elif each.gap is None:
            said.append(f"On {kind} ({each.words:,}), the two disagree too seldom to tell.")
        else:
            low, high = each.gap.interval
            call = (
                "is better than" if low > 0 else "is worse than" if high < 0 else "cannot be told apart from"
            )
            size = f"{each.gap.value:+.2f} {matchup.label}, from {low:+.2f} to {high:+.2f}"
            said.append(f"On {kind} ({each.words:,}), {challenger} {call} {reference}: {size}.")
    return said
