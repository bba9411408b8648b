"""Figures of what was learned: each setting's effect, and where two models differ."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from reports.drawing import BLUE, GREY, INK, ORANGE, as_svg, shortened
from reports.effects import Effect
from reports.errors import Slice
from reports.text import value_text

COLUMNS, MAX_PANELS, MAX_DOTS = 3, 12, 300
MAX_RELATIONS = 12


@as_svg
def effects_figure(effects: list[Effect]) -> Figure:
    shown = effects[:MAX_PANELS]
    rows = -(-len(shown) // COLUMNS)
    figure = Figure(figsize=(11, 2.7 * rows + 0.4))
    panels = figure.subplots(rows, COLUMNS, squeeze=False).ravel()
    for axes, effect in zip(panels, shown, strict=False):
        _draw_effect(axes, effect)
    for axes in panels[len(shown) :]:
        axes.set_axis_off()
    figure.supylabel("Change in final dev LAS", fontsize="medium")
    entries = {
        label: mark for axes in panels for mark, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=3)
    return figure


@as_svg
def errors_figure(views: dict[str, list[Slice]], names: list[str]) -> Figure:
    """The second model's gain over the first, for each kind of word."""
    figure = Figure(figsize=(11, 5.2))
    layout = [["Arc length", "Relation"], ["Projectivity", "Relation"], ["Sentence length", "Relation"]]
    panels = figure.subplot_mosaic(layout, height_ratios=[5, 4, 5])  # type: ignore[arg-type]
    for view, axes in panels.items():
        slices = views[str(view)][:MAX_RELATIONS]
        for place, each in enumerate(slices):
            low, high = each.gap.interval if each.gap else (0.0, 0.0)
            colour = BLUE if low > 0 else ORANGE if high < 0 else GREY
            axes.plot(
                each.las[1] - each.las[0], place, "o", color=colour, fillstyle="full" if each.gap else "none"
            )
            if each.gap:
                axes.plot([low, high], [place, place], color=colour)
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.set_yticks(range(len(slices)), [f"{shortened(each.label)} ({each.words:,})" for each in slices])
        axes.set(title=view, ylim=(len(slices) - 0.5, -0.5))
    figure.supxlabel(f"LAS of {names[1]} minus {names[0]}, with 95% intervals (words)", fontsize="medium")
    return figure


def _draw_effect(axes: Axes, effect: Effect) -> None:
    rng, label = np.random.default_rng(0), "modelled effect ± 2 standard errors"
    if effect.is_range:
        x = np.array(effect.values, float)
        axes.plot(effect.grid, effect.las, color=BLUE, label=label)
        low, high = effect.las - 2 * effect.error, effect.las + 2 * effect.error
        axes.fill_between(effect.grid, low, high, color=BLUE, alpha=0.15, linewidth=0)
    else:
        x = np.array([effect.grid.index(value) for value in effect.values]) + rng.uniform(
            -0.22, 0.22, len(effect.values)
        )
        labels = [shortened(value_text(value)) for value in effect.grid]
        axes.errorbar(
            range(len(labels)), effect.las, 2 * effect.error, fmt="o", color=BLUE, label=label, zorder=4
        )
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
    for chosen, name, face in [
        (effect.complete, "complete trial", GREY),
        (~effect.complete, "pruned trial, estimated", "none"),
    ]:
        if (chosen := chosen & sampled).any():
            edge = ORANGE if face == "none" else GREY
            axes.scatter(
                x[chosen],
                effect.residuals[chosen],
                s=14,
                facecolor=face,
                edgecolor=edge,
                linewidth=0.7,
                label=name,
            )
    low, high = np.quantile(effect.residuals, [0.03, 0.97])
    low, high = (
        min(low, (effect.las - 2 * effect.error).min()),
        max(high, (effect.las + 2 * effect.error).max()),
    )
    margin = 0.15 * max(high - low, 0.1)
    axes.set(title=shortened(effect.key), ylim=(low - margin, high + margin))
