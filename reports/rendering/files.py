"""A report's tables as files."""

from collections.abc import Sequence
from urllib.parse import quote

from reports.rendering.latex import escaped, latex_document, latex_table
from reports.rendering.tables import Table, markdown_text

MEDIA_TYPES = {"md": "text/markdown", "tex": "text/x-tex", "csv": "text/csv"}
DOCUMENT = "all"


def formats_of(table: Table) -> dict[str, str]:
    """By file suffix."""
    return {"md": table.markdown(), "tex": latex_table(table), "csv": table.csv()}


def downloads_of(table: Table) -> dict[str, str]:
    """Addresses that hold the table, by file suffix."""
    return {
        end: f"data:{MEDIA_TYPES[end]};charset=utf-8,{quote(text)}" for end, text in formats_of(table).items()
    }


def files_of(tables: Sequence[Table], method: str) -> dict[str, str]:
    """Their texts by name."""
    return {
        **{f"{table.name}.{end}": text for table in tables for end, text in formats_of(table).items()},
        "method.md": markdown_text(method) + "\n",
        "method.tex": escaped(method) + "\n",
        f"{DOCUMENT}.tex": latex_document(method, tables),
    }
