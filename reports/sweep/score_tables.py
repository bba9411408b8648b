"""The tables of scores: the leaderboard, a confirmation, a grid, and one factor at a time."""

from reports.records import Confirmation, Row, SweepTable
from reports.rendering.tables import Cell, Signed, Span, Spread, Table
from reports.text import changes_text, p_text, value_text

NO_EFFECT = "n/a"
MAX_GRID_COLUMNS = 10
SPREAD = "Dev {} of the best epoch; with several seeds, mean ± standard deviation."


def leaderboard(sweep: SweepTable) -> Table:
    treebanks = list(sweep.ranking[0][0].by_treebank) if sweep.ranking else []
    weights = (
        dict(zip(sweep.ensembling.members, sweep.ensembling.weights, strict=True)) if sweep.ensembling else {}
    )
    timed = sweep.objective.min_speed is not None
    unfinished = any(row.state != "complete" for group in sweep.ranking for row in group)
    rows: list[list[Cell]] = [
        [
            rank,
            group[0].number,
            *[weights.get(group[0].number)] * bool(weights),
            Spread([row.best for row in group]),
            *(Spread([row.by_treebank[name] for row in group]) for name in treebanks),
            *[round(min(row.speed or 0 for row in group))] * timed,
            *[_length(group[0])] * unfinished,
            None
            if not sweep.base or group is sweep.base
            else Signed(sweep.pooled(group) - sweep.pooled(sweep.base)),
            f"(added: {group[0].label})"
            if group[0].label
            else changes_text(group[0].params, sweep.base_params),
        ]
        for rank, group in enumerate(sweep.ranking, 1)
    ]
    header = [
        "Rank",
        "Trial",
        *["Weight in the result"] * bool(weights),
        f"Dev {sweep.objective.label}",
        *treebanks,
        *["Words a second"] * timed,
        *["Epochs"] * unfinished,
        "Over base",
        "Differences from the base config",
    ]
    return Table(
        "leaderboard",
        " ".join(
            [
                f"{'Trials' if unfinished else 'Complete trials'} of {sweep.name} on {sweep.treebank}. "
                + SPREAD.format(sweep.objective.label),
                *sweep.caveats,
            ]
        ),
        header,
        rows,
    )


def _length(row: Row) -> str:
    return (
        f"{len(row.scores)}"
        if row.state == "complete"
        else f"{round(row.epochs or len(row.scores), 1):g}, unfinished"
    )


def front_table(sweep: SweepTable) -> Table:
    """The configs that no other matches in score, speed and size while it beats them in one."""
    groups = [group for group in sweep.ranking if group[0].speed and group[0].bytes]
    rows: list[list[Cell]] = []
    kept: list[tuple[float, int]] = []
    for group in groups:  # from the best down
        speed, size = group[0].speed or 0, group[0].bytes or 0
        if not any(faster >= speed and smaller <= size for faster, smaller in kept):
            kept.append((speed, size))
            changes = (
                f"(added: {group[0].label})"
                if group[0].label
                else changes_text(group[0].params, sweep.base_params)
            )
            rows.append(
                [group[0].number, Spread([row.best for row in group]), round(speed), size / 1e6, changes]
            )
    return Table(
        "front",
        "The front: each trial here is faster or smaller than every trial that scores higher. "
        "A size counts the weights, the vectors and any frozen encoder. "
        "“export --min-speed” and “--max-size” pick from these.",
        [
            "Trial",
            f"Dev {sweep.objective.label}",
            "Words a second",
            "Size (MB)",
            "Differences from the base config",
        ],
        rows,
    )


def confirmation_tables(found: Confirmation, caveats: list[str]) -> list[Table]:
    split = found.scored_on.capitalize()
    notes = {"complete": "", "dropped": ", dropped", "failed": ", failed"}
    treebanks = list(found.candidates[0].by_treebank)
    candidates: list[list[Cell]] = [
        [
            found.heading_of(c.trial) + notes[c.state],
            c.search_score,
            Spread(c.scores) if c.scores else None,
            *map(c.by_treebank.get, treebanks),
            len(c.scores),
        ]
        for c in found.candidates
    ]
    gaps: list[list[Cell]] = [
        [
            found.heading_of(gap.ahead),
            found.heading_of(gap.behind),
            *map(Signed, (gap.difference, *gap.interval)),
            p_text(gap.p_value),
            "differ" if gap.different else "cannot be told apart",
        ]
        for gap in found.differences
    ]
    tables = [
        Table(
            "confirmation",
            f"{split} {found.objective.label} on fresh seeds, mean ± standard deviation, "
            f"over {found.words:,} words.",
            ["Trial", "In the search", f"{split} {found.objective.label}", *treebanks, "Seeds"],
            candidates,
        ),
        Table(
            "differences",
            "Each difference with its 95% interval over seeds and sentences. The p-values allow for the "
            "number of comparisons, and decide the verdict." + "".join(f" {text}" for text in caveats),
            ["Ahead", "Behind", "Difference", "From", "To", "p", "Verdict"],
            gaps,
            span=Span("95% interval", 3, 2),
        ),
    ]
    return [table for table in tables if table.rows]


def ablation_tables(sweep: SweepTable) -> list[Table]:
    if not sweep.ranking or sweep.strategy not in ("grid", "one-factor"):
        return []
    return [_grid(sweep) if sweep.strategy == "grid" else _one_factor(sweep)]


def _grid(sweep: SweepTable) -> Table:
    """The last option that fits goes across, and the others down."""
    values = {setting.key: _values(sweep, setting.key) for setting in sweep.settings}
    fitting = [key for key in values if len(values[key]) <= MAX_GRID_COLUMNS]
    across = fitting[-1] if fitting and len(values) > 1 else None
    down = [key for key in values if key != across]
    columns = values[across] if across else [NO_EFFECT]
    cells: dict[tuple[str, ...], dict[str, Cell]] = {}
    for group in _configs(sweep):
        line = cells.setdefault(tuple(_value(group[0], key) for key in down), {})
        line[_value(group[0], across)] = _spread(group)
    order = sorted(
        cells, key=lambda line: [values[key].index(text) for key, text in zip(down, line, strict=True)]
    )
    return Table(
        "grid",
        f"The grid of {sweep.name} on {sweep.treebank}. {SPREAD.format(sweep.objective.label)}"
        + (f" Columns: {across}." if across else ""),
        [*down, *(columns if across else [f"Dev {sweep.objective.label}"])],
        [[*line, *(cells[line].get(column) for column in columns)] for line in order],
        span=Span(across, len(down), len(columns)) if across else None,
    )


def _one_factor(sweep: SweepTable) -> Table:
    """An option with no effect in the base is measured against the change that gives it one."""
    groups = _configs(sweep)
    keys = [setting.key for setting in sweep.settings]
    changes_of = [sweep.changes(group[0]) for group in groups]
    rows: list[list[Cell]] = []
    for group, changes in zip(groups, changes_of, strict=True):
        if not changes:
            rows.append(["(the base config)", "", "", _spread(group), None])
            continue
        varied = max(changes, key=keys.index)
        context = {key: value for key, value in changes.items() if key != varied}
        reference = groups[changes_of.index(context)] if context in changes_of else None
        under = changes_text(context, {}) if context else ""
        rows.append(
            [varied, value_text(changes[varied]), under, _spread(group), _gap(sweep, group, reference)]
        )
    return Table(
        "one-factor",
        f"One option at a time in {sweep.name} on {sweep.treebank}. {SPREAD.format(sweep.objective.label)} "
        "The effect is against the same "
        "config with the option left as in the base." + "".join(f" {text}" for text in sweep.caveats),
        ["Option", "Value", "Under", f"Dev {sweep.objective.label}", "Effect"],
        rows,
    )


def _configs(sweep: SweepTable) -> list[list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in sweep.drawn:
        groups.setdefault(row.identity, []).append(row)
    return list(groups.values())


def _values(sweep: SweepTable, key: str) -> list[str]:
    """In the space's order, numbers ascending."""
    seen = [row.params[key] for row in sweep.drawn if key in row.params]
    listed = next(setting.choices for setting in sweep.settings if setting.key == key) or sorted(seen)
    ordered = [value_text(value) for value in [*listed, *seen] if value in seen]
    return list(dict.fromkeys(ordered + [NO_EFFECT] * (len(seen) < len(sweep.drawn))))


def _value(row: Row, key: str | None) -> str:
    return value_text(row.params[key]) if key in row.params and key else NO_EFFECT


def _complete(group: list[Row] | None) -> list[Row]:
    return [row for row in group or [] if row.state == "complete"]


def _spread(group: list[Row]) -> Cell:
    return Spread([row.best for row in _complete(group)]) if _complete(group) else group[0].state


def _gap(sweep: SweepTable, group: list[Row], reference: list[Row] | None) -> Cell:
    ours, theirs = _complete(group), _complete(reference)
    return Signed(sweep.pooled(ours) - sweep.pooled(theirs)) if ours and theirs else None
