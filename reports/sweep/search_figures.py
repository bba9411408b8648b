"""Figures of the search itself: its progress, its learning curves, and what accuracy costs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from reports.records import Row, SweepTable
from reports.rendering.drawing import BLUE, GREY, INK, ORANGE, as_svg

MAX_NAMED = 8  # points of a front


def progress_figures(sweep: SweepTable) -> list[Markup]:
    return [_panel(_draw_spent, sweep), _panel(_draw_curves, sweep)]


def cost_figures(sweep: SweepTable) -> list[Markup]:
    return [
        _panel(_draw_front, sweep, "speed", "Words parsed a second (more is better)", 1),
        _panel(_draw_front, sweep, "size", "Trainable parameters (fewer is better)", -1),
    ]


@as_svg
def _panel(draw: Callable[..., None], *arguments: Any) -> Figure:
    """Each is a figure of its own, so that a narrow screen can stack them."""
    figure = Figure(figsize=(5.2, 4))
    draw(figure.subplots(), *arguments)
    return figure


def best_so_far(sweep: SweepTable) -> list[float]:
    """After each ranked trial: the best mean of a config, over its seeds so far."""
    groups: dict[str, list[Row]] = {}
    means: dict[str, float] = {}
    best = []
    for row in (row for row in sweep.rows if row.is_ranked):
        groups.setdefault(row.identity, []).append(row)
        means[row.identity] = sweep.pooled(groups[row.identity])
        best.append(max(means.values()))
    return best


def pareto_front(points: Sequence[tuple[float, float]]) -> list[int]:
    """The points that no other matches in one measure and beats in the other. More is better in both."""
    front: list[int] = []
    for index in sorted(range(len(points)), key=lambda index: points[index], reverse=True):
        if not front or points[index][1] > points[front[-1]][1]:
            front.append(index)
    return front


def _draw_spent(axes: Axes, sweep: SweepTable) -> None:
    seconds = np.cumsum([row.seconds for row in sweep.rows])
    unit, size = ("hours", 3600) if seconds[-1] > 3 * 3600 else ("minutes", 60)
    complete = [
        (spent / size, row.best) for spent, row in zip(seconds, sweep.rows, strict=True) if row.is_ranked
    ]
    if complete:
        x, scores = np.array(complete).T
        best = best_so_far(sweep)
        label = "best mean so far" if len(sweep.ranking) < len(complete) else "best so far"
        axes.scatter(x, scores, s=_dot(len(x)), color=GREY, label="trial")
        axes.step([*x, seconds[-1] / size], [*best, best[-1]], where="post", color=BLUE, label=label)
        if sweep.base:
            axes.axhline(
                sweep.pooled(sweep.base), color=INK, linestyle="--", linewidth=1, label="base config"
            )
        _frame(axes, scores.tolist())
        _legend(axes)
    axes.set(
        title=f"Best {sweep.objective.label} against compute",
        xlabel=f"Trial {unit} spent, on all trials",
        ylabel=f"Dev {sweep.objective.label}",
    )
    axes.set_xlim(left=0)


def _draw_curves(axes: Axes, sweep: SweepTable) -> None:
    rows = [_as_means(row, sweep.datasets) for row in sweep.rows if row.scores]
    faint = min(0.8, 8 / len(rows) ** 0.7)
    for state, colour in [
        ("complete", GREY),
        ("running", "#009e73"),
        ("paused", ORANGE),
        ("pruned", ORANGE),
        ("failed", "#cc79a7"),
    ]:
        chosen = [row for row in rows if row.state == state]
        lines = [list(enumerate(row.scores, 1)) for row in chosen]
        axes.add_collection(LineCollection(lines, colors=colour, linewidths=0.8, alpha=faint))
        if chosen:
            x, y = np.array([line[-1] for line in lines]).T
            marker = "x" if state in ("pruned", "failed") else "."
            axes.scatter(x, y, s=_dot(len(rows)), marker=marker, color=colour, label=state, zorder=3)
    marked = [(sweep.rows[0], "base", INK), *((group[0], "best", BLUE) for group in sweep.ranking[:1])]
    for row, label, colour in marked:
        if scores := _as_means(row, sweep.datasets).scores:
            axes.plot(range(1, len(scores) + 1), scores, color=colour, label=label, zorder=4)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(title="Learning curves", xlabel="Epoch", ylabel=f"Dev {sweep.objective.label}")
    if sweep.datasets > 1:
        axes.set(title="Mean score so far", xlabel="Folds and treebanks done")
    ends = [row.scores[-1] for row in rows]
    _frame(axes, ends, top=max(row.best for row in rows), below=0.6)
    _legend(axes)


def _as_means(row: Row, datasets: int) -> Row:
    if datasets == 1:
        return row
    return replace(row, scores=[share * datasets / done for done, share in enumerate(row.scores, 1)])


def _draw_front(axes: Axes, sweep: SweepTable, measure: str, label: str, sign: int) -> None:
    groups = [group for group in sweep.ranking if _mean(group, measure)]
    axes.set(xlabel=label, ylabel=f"Dev {sweep.objective.label}")
    _frame(axes, [sweep.pooled(group) for group in sweep.ranking])
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if not groups:
        return
    x, scores = np.array([(_mean(group, measure), sweep.pooled(group)) for group in groups]).T
    front = pareto_front(list(zip(sign * x, scores, strict=True)))
    axes.scatter(x, scores, s=_dot(len(x)), color=GREY, label="config")
    axes.plot(
        x[front], scores[front], "o-", color=BLUE, markersize=5, linewidth=1, label="Pareto front, by trial"
    )
    named: list[int] = []
    for index in reversed(front):  # the most accurate first, and none on top of another
        apart = (
            abs(x[index] - x[n]) > np.ptp(x) / 14 or abs(scores[index] - scores[n]) > np.ptp(scores) / 10
            for n in named
        )
        if len(named) < MAX_NAMED and all(apart):
            named.append(index)
            style = {"xytext": (0, 6), "textcoords": "offset points", "ha": "center"}
            axes.annotate(str(groups[index][0].number), (x[index], scores[index]), color=BLUE, **style)  # type: ignore[arg-type]
    if sweep.base in groups:
        base = groups.index(sweep.base)
        axes.scatter(x[base], scores[base], s=80, marker="D", facecolor="none", edgecolor=INK, label="base")
    _legend(axes)


def _mean(group: list[Row], measure: str) -> float:
    known = [value for row in group if (value := getattr(row, measure))]
    return sum(known) / len(known) if known else 0.0


def _frame(axes: Axes, scores: list[float], top: float | None = None, below: float = 0.08) -> None:
    """A few collapsed trials would flatten all the others, so they are left below the frame, and counted."""
    quarter, top = float(np.quantile(scores, 0.25)), max(scores) if top is None else top
    shown = [score for score in scores if score >= quarter - max(4 * (top - quarter), 3)]
    reach = max(top - min(shown), 1)
    axes.set_ylim(max(-1, min(shown) - below * reach), top + 0.1 * reach)
    if hidden := sum(score < axes.get_ylim()[0] for score in scores):
        axes.text(0.99, 0.02, f"{hidden} more below", transform=axes.transAxes, ha="right", color=ORANGE)


def _dot(count: int) -> float:
    return 22 if count < 200 else 6


def _legend(axes: Axes) -> None:
    axes.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, -0.16),
        ncols=3,
        columnspacing=1,
        handletextpad=0.4,
        handlelength=1.4,
    )
