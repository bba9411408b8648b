"""Tables as LaTeX that goes into a paper, and a document that holds them all."""

from collections.abc import Iterable, Iterator

from reports.rendering.tables import Table

SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
    "[": "{[}",  # after a row's end it would open an argument
    "]": "{]}",
    "*": "{*}",
}
PACKAGES = r"\usepackage{booktabs,graphicx}"
LINE, HEADING_LINE = 40, 16  # characters, after which a cell's text is wrapped
PAGE_LINES = 44  # a longer table goes on in another


def escaped(text: str) -> str:
    return "".join(SIGNS.get(sign, sign) for sign in " ".join(text.split()))


def latex_table(table: Table) -> str:
    """It is scaled down only if it is wider than the column that it is put in."""
    columns = "".join("r" if numeric else "l" for numeric in table.numeric)
    lines = [f"% Needs {PACKAGES}"]
    for part, rows in enumerate(_pages(table.texts)):
        caption = rf"Table~\ref{{tab:{table.name}}}, continued." if part else escaped(table.caption)
        lines += [
            r"\begin{table}[htbp]",
            r"\centering\small",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            *_head(table),
            *_body(table, rows),
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\caption{{{caption}}}",
            rf"\label{{tab:{table.name}{f'-part-{part + 1}' * bool(part)}}}",
            r"\end{table}",
        ]
    return "\n".join([*lines, ""])


def latex_document(method: str, tables: Iterable[Table]) -> str:
    start = [r"\documentclass{article}", PACKAGES, r"\begin{document}", r"\sloppy", escaped(method), ""]
    return "\n".join([*start, *map(latex_table, tables), r"\end{document}", ""])


def _pages(rows: list[list[str]]) -> Iterator[list[list[str]]]:
    start, lines = 0, 0
    for index, row in enumerate(rows):
        height = 1 + max(map(len, row)) // LINE
        if lines + height > PAGE_LINES and index > start:
            yield rows[start:index]
            start, lines = index, 0
        lines += height
    yield rows[start:]


def _head(table: Table) -> list[str]:
    cells = [
        _wrapped(_heading(text), HEADING_LINE, "b", r"\raggedleft") if numeric else escaped(_heading(text))
        for text, numeric in zip(table.header, table.numeric, strict=True)
    ]
    lines = [" & ".join(cells) + r" \\"]
    if table.span:
        title, first, count = table.span
        lines[:0] = [
            " & " * first + rf"\multicolumn{{{count}}}{{c}}{{{escaped(_heading(title))}}} \\",
            rf"\cmidrule(lr){{{first + 1}-{first + count}}}",
        ]
    return lines


def _heading(text: str) -> str:
    return text.replace("_", " ")


def _body(table: Table, rows: list[list[str]]) -> Iterator[str]:
    for index, row in enumerate(rows):
        goes_on = index > 0 and (not table.grouped or row[0] == rows[index - 1][0])
        if not goes_on:
            yield r"\midrule"
        cells = [
            "$-$" + escaped(text[1:])
            if numeric and text.startswith("-")
            else _wrapped(text, LINE, "t", r"\raggedright")
            for text, numeric in zip(row, table.numeric, strict=True)
        ]
        yield " & ".join(["", *cells[1:]] if table.grouped and goes_on else cells) + r" \\"


def _wrapped(text: str, line: int, baseline: str, alignment: str) -> str:
    if len(text) <= line or " " not in text:
        return escaped(text)
    width = max(line, *map(len, text.split())) / 2
    return rf"\parbox[{baseline}]{{{width:g}em}}{{{alignment} {escaped(text)}\strut}}"
