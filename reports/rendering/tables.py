"""Tables, and their Markdown and CSV. In each, text stays text."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any, NamedTuple

FORMULA_STARTS = ("=", "+", "-", "@")


class Spread(NamedTuple):
    """One score on one or more seeds."""

    scores: list[float]

    def __str__(self) -> str:
        return f"{fmean(self.scores):.2f}" + (f" ± {stdev(self.scores):.2f}" if self.scores[1:] else "")


class Signed(float):
    def __str__(self) -> str:
        return f"{self:+.2f}"


class Span(NamedTuple):
    """A heading over several columns, in LaTeX."""

    title: str
    first: int
    columns: int


Cell = str | int | float | Spread | None


@dataclass(frozen=True)
class Table:
    name: str  # for files
    caption: str
    header: list[str]
    rows: list[list[Cell]]
    span: Span | None = None
    grouped: bool = False  # rows that begin alike form a block

    @property
    def numeric(self) -> list[bool]:
        return [any(not isinstance(row[i], str | None) for row in self.rows) for i in range(len(self.header))]

    @property
    def texts(self) -> list[list[str]]:
        return [[_text(cell) for cell in row] for row in self.rows]

    def markdown(self) -> str:
        header, *rows = [[markdown_text(text) for text in row] for row in [self.header, *self.texts]]
        rule = ["---:" if numeric else "---" for numeric in self.numeric]
        lines = [f"| {' | '.join(row)} |" for row in [header, rule, *rows]]
        return "\n".join([markdown_text(self.caption), "", *lines, ""])

    def csv(self) -> str:
        """A column of spreads becomes three of numbers: mean, deviation and seeds."""
        spreads = {i for row in self.rows for i, cell in enumerate(row) if isinstance(cell, Spread)}
        parts = [["", " std", " seeds"] if i in spreads else [""] for i in range(len(self.header))]
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(
            _csv(name + part) for name, own in zip(self.header, parts, strict=True) for part in own
        )
        for row in self.rows:
            cells = [_expanded(cell) if i in spreads else [cell] for i, cell in enumerate(row)]
            writer.writerow(_csv(part) for cell in cells for part in cell)
        return text.getvalue()


def rows_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    """For a program to read, so numbers keep all their digits."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [_csv(cell) if isinstance(cell, str) else cell for cell in line]
        for line in [*rows[:1], *(row.values() for row in rows)]
    )
    return text.getvalue()


def _text(cell: Cell) -> str:
    if isinstance(cell, float) and not isinstance(cell, Signed):
        return f"{cell:.2f}"
    return "" if cell is None else " ".join(str(cell).split())


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", " ".join(text.split()))


def _expanded(cell: Cell) -> list[Cell]:
    if isinstance(cell, Spread):
        return [fmean(cell.scores), stdev(cell.scores) if cell.scores[1:] else None, len(cell.scores)]
    return [cell, None, None]


def _csv(cell: Cell) -> str:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(cell, float):
        return f"{cell:.4f}"
    text = _text(cell)
    return f"'{text}" if isinstance(cell, str) and text.startswith(FORMULA_STARTS) else text
