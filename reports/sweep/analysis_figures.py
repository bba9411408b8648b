"""Figures of what was learned: each setting's effect, and where two models differ."""

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from reports.rendering.drawing import BLUE, GREY, INK, ORANGE, as_svg, shortened
from reports.statistics.effects import Effect
from reports.statistics.errors import Slice
from reports.text import value_text

MAX_PANELS, MAX_DOTS = 12, 300
MAX_RELATIONS = 12


def effect_figures(effects: list[Effect], metric: str) -> list[Markup]:
    return [_effect_figure(effect, metric) for effect in effects[:MAX_PANELS]]


@as_svg
def _effect_figure(effect: Effect, metric: str) -> Figure:
    figure = Figure(figsize=(3.7, 2.7))
    _draw_effect(figure.subplots(), effect, metric)
    return figure


@as_svg
def errors_figure(views: dict[str, list[Slice]], names: list[str], metric: str, judged: bool) -> Figure:
    """The second model's gain over the first, for each kind of word. If `judged`, clear gaps get a colour."""
    heights = [len(slices[:MAX_RELATIONS]) + 1 for slices in views.values()]
    figure = Figure(figsize=(5.2, 2 + 0.2 * sum(heights)))
    panels = dict(zip(views, figure.subplots(len(views), height_ratios=heights), strict=True))
    for view, axes in panels.items():
        slices = views[view][:MAX_RELATIONS]
        for row, each in enumerate(slices):
            low, high = each.gap.interval if each.gap else (0.0, 0.0)
            colour = GREY if not judged or low <= 0 <= high else BLUE if low > 0 else ORANGE
            axes.plot(
                each.scores[1] - each.scores[0],
                row,
                "o",
                color=colour,
                fillstyle="full" if each.gap else "none",
            )
            if each.gap:
                axes.plot([low, high], [row, row], color=colour)
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.set_yticks(range(len(slices)), [f"{shortened(each.label)} ({each.words:,})" for each in slices])
        axes.set(title=view, ylim=(len(slices) - 0.5, -0.5))
    figure.supxlabel(
        f"{metric} of {names[1]} minus {names[0]},\nwith 95% intervals (and counts of words)",
        fontsize="medium",
    )
    return figure


def _draw_effect(axes: Axes, effect: Effect, metric: str) -> None:
    rng = np.random.default_rng(0)
    if effect.is_range:
        x = np.array(effect.values, float)
        axes.plot(effect.grid, effect.change, color=BLUE)
        low, high = effect.change - 2 * effect.error, effect.change + 2 * effect.error
        axes.fill_between(effect.grid, low, high, color=BLUE, alpha=0.15, linewidth=0)
    else:
        x = np.array([effect.grid.index(value) for value in effect.values]) + rng.uniform(
            -0.22, 0.22, len(effect.values)
        )
        labels = [shortened(value_text(value)) for value in effect.grid]
        axes.errorbar(range(len(labels)), effect.change, 2 * effect.error, fmt="o", color=BLUE, zorder=4)
        slanted = {"rotation": 25, "ha": "right", "rotation_mode": "anchor"}
        every = -(-len(labels) // 10)
        crowded = len(labels) * max(map(len, labels)) > 32
        axes.set_xticks(range(0, len(labels), every), labels[::every], **(slanted if crowded else {}))  # type: ignore[arg-type]
        axes.set_xlim(-0.5, len(labels) - 0.5)
    if effect.log:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if x.max() < 300 * x.min() else (1,)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    sampled = rng.permutation(len(x)) < MAX_DOTS
    for chosen, face in [(effect.complete, GREY), (~effect.complete, "none")]:
        if (chosen := chosen & sampled).any():
            edge = ORANGE if face == "none" else GREY
            axes.scatter(
                x[chosen],
                effect.residuals[chosen],
                s=14,
                facecolor=face,
                edgecolor=edge,
                linewidth=0.7,
            )
    low, high = np.quantile(effect.residuals, [0.03, 0.97])
    low, high = (
        min(low, (effect.change - 2 * effect.error).min()),
        max(high, (effect.change + 2 * effect.error).max()),
    )
    margin = 0.15 * max(high - low, 0.1)
    axes.set(
        title=shortened(effect.key),
        ylabel=f"Change in final dev {metric}",
        ylim=(low - margin, high + margin),
    )
