"""Where each column of a row is: as in CoNLL-U, or as a `# global.columns` line of CoNLL-U Plus says."""

import re
from typing import NamedTuple

NAMES = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
DECLARATION = re.compile(r"#\s*global\.columns\s*=(.*)")
ROW_START = re.compile(r"\s*[0-9][0-9.-]*( +\S+){9,}")  # with spaces for its tabs
CONLL_X_COLUMNS = 8  # without its two columns for a projective tree
QUOTED = re.compile(r'"((?:[^"]|"")+)"')  # a cell, as a spreadsheet saves it
SPREADSHEET = (
    "a spreadsheet has put quotes around the text. Save it as tab-separated text with no quote character: "
    "in LibreOffice, empty the string delimiter; from Excel, copy the cells into a text editor."
)


class Columns(NamedTuple):
    names: tuple[str, ...] = NAMES
    id: int = 0
    form: int = 1

    @classmethod
    def declared_by(cls, comment: str) -> "Columns | None":
        if not (found := DECLARATION.match(comment)):
            return None
        names = tuple(found[1].upper().split())
        if not {"ID", "FORM"} <= set(names) or any(names.count(name) > 1 for name in NAMES):
            raise ValueError("`# global.columns` must name ID and FORM, and no column twice.")
        return cls(names, names.index("ID"), names.index("FORM"))

    @property
    def declaration(self) -> str:
        return f"# global.columns = {' '.join(self.names)}"

    def index_of(self, name: str) -> int | None:
        return self.names.index(name) if name in self.names else None

    def fitted(self, cells: list[str]) -> list[str]:
        """The cells of a row that has another number of them, if that leaves no doubt."""
        count, found = len(self.names), len(cells)
        if found > count and not "".join(cells[count:]).strip():
            return cells[:count]
        if found == len(NAMES) and self.names[:found] == NAMES:  # further columns were cut off
            return cells
        if cells[0].startswith('"#'):
            raise ValueError(SPREADSHEET)
        if found == 1 and not ROW_START.match(cells[0]):
            advice = " For plain text, `parse` has --input text, --input sentences and --input lines."
        elif found < count <= len(" ".join(cells).split()):
            advice = " Columns are separated by tabs, not spaces."
        elif self.names == NAMES and (found == CONLL_X_COLUMNS or found > count):
            example = Columns((*NAMES, *(f"MY:COLUMN{n + 1}" for n in range(count, found)))[:found])
            advice = f" If that is the file's layout, a first line makes it readable: {example.declaration}"
        else:
            advice = ""
        raise ValueError(f"expected {count} tab-separated columns, found {found}.{advice}")

    def is_quoted(self, cells: list[str], earlier_lines: list[str]) -> bool:
        """A spreadsheet quotes cells with a quote or a comma, or all. A word may have quotes of its own."""
        form, named = cells[self.form], dict(zip(self.names, cells, strict=False))
        if cells[self.id].startswith('"#'):
            return True
        if any(QUOTED.fullmatch(named.get(name, "")) for name in ("ID", "UPOS", "FEATS", "DEPREL")):
            return True
        inside = QUOTED.fullmatch(form)
        in_text = any(line.startswith("# text") and form in line for line in earlier_lines)
        return inside is not None and ('"' in inside[1] or "," in inside[1]) and not in_text
