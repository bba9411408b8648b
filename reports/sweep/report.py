"""A sweep's report: one page that needs no network, no script and no server."""

from collections.abc import Mapping
from typing import Any

from reports.records import Matchup, SweepTable
from reports.rendering.pages import TEMPLATES
from reports.rendering.tables import Cell, Table
from reports.statistics.effects import MIN_CONFIGS, Effect, effects_of
from reports.statistics.errors import slices_of
from reports.sweep.analysis_figures import effect_figures, errors_figure
from reports.sweep.answer import answer, best_value
from reports.sweep.error_findings import doubts_of, error_table, findings
from reports.sweep.score_tables import ablation_tables, confirmation_tables, front_table, leaderboard
from reports.sweep.search_figures import cost_figures, progress_figures
from reports.text import changes_text


class Report:
    """The analysis and the drawing are done once, and the page can then be written with any links."""

    def __init__(self, sweep: SweepTable) -> None:
        self.sweep = sweep
        effects = effects_of(sweep.settings, [row for row in sweep.drawn if not row.too_slow])
        shown = [effect for effect in effects.effects if effect.is_separable] if effects else []
        self.parts: dict[str, Any] = {
            "answer": answer(sweep, effects),
            "base": changes_text(sweep.base_params, {}),
            "leaderboard": leaderboard(sweep),
            "confirmation": confirmation_tables(sweep.confirmation, sweep.caveats)
            if sweep.confirmation
            else [],
            "progress": progress_figures(sweep) if any(row.scores for row in sweep.rows) else None,
            "effects": effects,
            "least_configs": MIN_CONFIGS,
            "complete_configs": len({row.identity for row in sweep.drawn if row.state == "complete"}),
            "importance": _importance(shown, sweep.objective.label) if shown else None,
            "inseparable": [effect.key for effect in effects.effects if not effect.is_separable]
            if effects
            else [],
            "effect_figures": effect_figures(shown, sweep.objective.label) if shown else None,
            "ablations": ablation_tables(sweep),
            "cost": cost_figures(sweep) if sweep.ranking else None,
            "front": front_table(sweep),
            "matchups": [_errors(f"errors-{n}", matchup) for n, matchup in enumerate(sweep.matchups, 1)],
            "failures": _failures(sweep),
        }

    @property
    def tables(self) -> list[Table]:
        parts = self.parts
        errors = [table for matchup in parts["matchups"] for table in matchup["tables"]]
        found = [
            parts["leaderboard"],
            *parts["confirmation"],
            parts["importance"],
            *parts["ablations"],
            parts["front"],
            *errors,
        ]
        return [table for table in [*found, parts["failures"]] if table and table.rows]

    def page(self, attention_pages: Mapping[int, str], folder: str = "", in_mlflow: bool = False) -> str:
        """`attention_pages` has their addresses, by trial. MLflow's frame for a page follows no link."""
        rows = [row for row in self.sweep.rows if row.number in attention_pages]
        rows.sort(key=lambda row: (not row.is_ranked, -max(row.scores, default=0)))
        links = [(row, attention_pages[row.number]) for row in rows]
        template = TEMPLATES.get_template("report.html")
        return template.render(
            sweep=self.sweep,
            links=links,
            folder=folder,
            in_mlflow=in_mlflow,
            **self.parts,
        )


def _importance(effects: list[Effect], metric: str) -> Table:
    rows: list[list[Cell]] = [
        [
            effect.key,
            round(100 * effect.share),
            effect.span,
            best_value(effect) if effect.is_clear else "unclear",
            int(effect.complete.sum()),
            int((~effect.complete).sum()),
        ]
        for effect in effects
    ]
    header = ["Setting", "Share (%)", f"Range ({metric})", "Best value", "Complete trials", "Stopped early"]
    caption = (
        f"Each setting's share of the modelled variation, and the {metric} between its worst and its best "
        "value. The trials counted are those in which it has an effect."
    )
    return Table("settings", caption, header, rows)


def _errors(name: str, matchup: Matchup) -> dict[str, Any]:
    views, names = slices_of(matchup), [contender.name for contender in matchup.contenders]
    return {
        "title": matchup.title,
        "contenders": matchup.contenders,
        "seeds": [len(contender.right) for contender in matchup.contenders],
        "doubts": doubts_of(matchup) if names[1:] else [],
        "findings": findings(matchup, views),
        "figure": errors_figure(views, names, matchup.label, judged=not doubts_of(matchup))
        if names[1:]
        else None,
        "tables": [error_table(name, matchup, view, slices) for view, slices in views.items()],
    }


def _failures(sweep: SweepTable) -> Table:
    rows: list[list[Cell]] = [
        [row.number, len(row.scores), changes_text(row.params, sweep.base_params), row.failure]
        for row in sweep.rows
        if row.state == "failed"
    ]
    return Table(
        "failures",
        "Failed trials.",
        [
            "Trial",
            "Epochs" if sweep.datasets == 1 else "Datasets",
            "Differences from the base config",
            "Reason",
        ],
        rows,
    )
