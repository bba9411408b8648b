"""Tables, and their Markdown, LaTeX and CSV. In each, text stays text."""

import csv
import io
import re
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import NamedTuple

LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "[": "{[}",  # after a row's end it would open an argument
    "]": "{]}",
    "*": "{*}",
}
FORMULA_STARTS = ("=", "+", "-", "@")


class Spread(NamedTuple):
    """One score on one or more seeds."""

    scores: list[float]

    def __str__(self) -> str:
        return f"{fmean(self.scores):.2f}" + (f" ± {stdev(self.scores):.2f}" if self.scores[1:] else "")


class Signed(float):
    def __str__(self) -> str:
        return f"{self:+.2f}"


Cell = str | int | float | Spread | None


@dataclass(frozen=True)
class Table:
    name: str  # for files
    caption: str
    header: list[str]
    rows: list[list[Cell]]

    @property
    def numeric(self) -> list[bool]:
        return [any(not isinstance(row[i], str | None) for row in self.rows) for i in range(len(self.header))]

    @property
    def texts(self) -> list[list[str]]:
        return [[_text(cell) for cell in row] for row in self.rows]

    def formats(self) -> dict[str, str]:
        """By file suffix."""
        return {"md": self.markdown(), "tex": self.latex(), "csv": self.csv()}

    def markdown(self) -> str:
        header, *rows = [[markdown_text(text) for text in row] for row in [self.header, *self.texts]]
        rule = ["---:" if numeric else "---" for numeric in self.numeric]
        lines = [f"| {' | '.join(row)} |" for row in [header, rule, *rows]]
        return "\n".join([markdown_text(self.caption), "", *lines, ""])

    def latex(self) -> str:
        header, *rows = [" & ".join(map(_latex, row)) + r" \\" for row in [self.header, *self.texts]]
        columns = "".join("r" if numeric else "l" for numeric in self.numeric)
        start = [r"\begin{table}", r"\centering", rf"\begin{{tabular}}{{{columns}}}"]
        end = [r"\end{tabular}", rf"\caption{{{_latex(self.caption)}}}", r"\end{table}", ""]
        return "\n".join([*start, r"\hline", header, r"\hline", *rows, r"\hline", *end])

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


def _text(cell: Cell) -> str:
    if isinstance(cell, float) and not isinstance(cell, Signed):
        return f"{cell:.2f}"
    return "" if cell is None else " ".join(str(cell).split())


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", " ".join(text.split()))


def _latex(text: str) -> str:
    return "".join(LATEX.get(sign, sign) for sign in " ".join(text.split()))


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
