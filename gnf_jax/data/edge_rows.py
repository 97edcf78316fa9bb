"""An edge list's rows of text, and what its columns mean."""

import ast
import itertools
import re
import unicodedata
from pathlib import Path

import pandas as pd

from gnf_jax.data.cells import read_cells
from gnf_jax.data.contents import decode, read_bytes
from gnf_jax.data.delimited import split_cells
from gnf_jax.errors import InputError

Rows = dict[int, list[str]]  # by their number in the file

BINARY_SUFFIXES = (".xlsx", ".xls", ".ods", ".parquet")
_ENDS = re.compile(
    r"(?:source|src|from|start)(?:node)?(?:id)?,(?:target|dst|dest|destination|to|end)(?:node)?(?:id)?"
    r"|u,v|i,j|head,tail|(node|vertex|id)(?:1,\1[2]|a,\1b)"
)
_ROLES = dict.fromkeys(("graph", "graphid"), "graph") | {"weight": "weight", "label": "label"}
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[^\s,;|]+ +[^\s,;|]+ +-?\d+,\d+")  # as in 1 2 0,5
SHEET_ERROR = r"#(?:N/A|DIV/0!|NAME\?|(?:REF|VALUE|NUM|NULL|SPILL)!)"
_COMMENT = re.compile(rf"\s*(?!{SHEET_ERROR})(?:[#%]|```)")
_TITLE_ROWS, _MOST_COLUMNS = 20, 100  # how far to look for the names of an edge's ends
_NAME_THEM = "add a header line that names the columns source and target"


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def read_records(path: Path) -> dict[int, dict]:
    """Return each row's filled cells by column: `source`, `target`, and maybe `graph` and more.

    Attributes that are already parsed lie together under the key None.
    """
    if path.suffix.lower() in BINARY_SUFFIXES:
        return _records(_as_rows(read_cells(path)), [], path)
    lines, comment = _uncommented(decode(read_bytes(path), path)[0].split("\n"), path)
    filled = {number: line.strip() for number, line in enumerate(lines, 1) if line.strip()}
    if filled and all(line.endswith("}") and "{" in line for line in filled.values()):
        return {number: _networkx_record(line, number, path) for number, line in filled.items()}
    delimited = [line for line in filled.values() if re.search("[,;\t|]", line)]
    if len(delimited) > len(filled) / 2 and not all(map(_DECIMAL_COMMA.fullmatch, delimited)):
        rows = _as_rows(split_cells("\n".join(lines), path).rename(lambda place: place + 1))
    else:
        rows = {n: re.sub(r"\s[#%]\s.*", "", line).split() for n, line in filled.items()}
    return _records(rows, re.split(r"[\s,;|]+", comment), path)


def _as_rows(cells: pd.DataFrame) -> Rows:
    rows = zip(cells.index, cells.to_numpy().tolist(), strict=True)
    return {
        number: [unicodedata.normalize("NFC", cell.strip()) for cell in row]
        for number, row in rows
        if "".join(row).strip()
    }


def _uncommented(lines: list[str], path: Path) -> tuple[list[str], str]:
    """Blank the lines that begin with #, % or a code fence. Also return the last above the data."""
    marked = {place for place, line in enumerate(lines) if _COMMENT.match(line)}
    others = [line.strip() for i, line in enumerate(lines) if i not in marked and line.strip()]
    tight = [place for place in sorted(marked) if re.match(r"\s*[#%]\w", lines[place])]
    if tight and not (others and all(line[0].isdigit() for line in others[1:] or others)):
        if not any(re.search(r"[,;\s|][#%]\w", line) for line in lines):
            raise InputError(
                f"{path}, row {tight[0] + 1}, could be a comment or an edge; put a space after "
                "the first character of a comment, or quotes around an id."
            )
        marked -= set(tight)  # ids such as hashtags
    kept = ["" if place in marked else line for place, line in enumerate(lines)]
    start = next((place for place, line in enumerate(kept) if line.strip()), 0)
    return kept, lines[start - 1].strip("#% \t") if start else ""


def _networkx_record(line: str, number: int, path: Path) -> dict:
    """Parse `source target {attributes}`, as `networkx.write_edgelist` writes it."""
    ends, _, attributes = line.partition("{")
    try:
        source, target = re.split(r"[\s,;]+", ends.strip(" \t,;"))
        return {"source": source, "target": target, None: dict(ast.literal_eval("{" + attributes))}
    except (ValueError, SyntaxError, TypeError):
        raise InputError(f"{path}, row {number}, is not two ids and a plain dict.") from None


def _records(rows: Rows, comment: list[str], path: Path) -> dict[int, dict]:
    if not rows:
        raise InputError(f"{path} holds no graphs.")
    names, header = _columns(rows, comment, path)
    records = {}
    for number, row in rows.items():
        if number > header and row != rows.get(header):  # joined files repeat their header
            if any(row[len(names) :]):
                raise InputError(f"{path}, row {number}, has more cells than the header.")
            record = {name: cell for name, cell in zip(names, row, strict=False) if name and cell}
            if not header and not {"source", "target"} <= record.keys():
                raise InputError(
                    f"{path}, row {number}, is not two ids. If it is a title or a node without "
                    f"edges, {_NAME_THEM}; if the file is graph6, end its name in .g6."
                )
            records[number] = record
    return records


def _columns(rows: Rows, comment: list[str], path: Path) -> tuple[list[str], int]:
    """Return the columns' names, and the header's row or 0."""
    for number in list(rows)[:_TITLE_ROWS]:
        names = _header(rows[number])
        if names and not _recurs(rows, number, [names.index("source"), names.index("target")]):
            if repeated := [name for name in names if name and names.count(name) > 1]:
                raise InputError(f"{path} has two columns called {repeated[0]!r}; rename one.")
            return names, number
    width = max(place + 1 for row in rows.values() for place, cell in enumerate(row) if cell)
    if len(comment) == width and (names := _header(comment)):
        return names, 0
    number, (first, *rest) = min(rows), ((row + ["", ""])[:3] for row in rows.values())
    matrix = width == len(rows) == 3 and {c for row in rows.values() for c in row} <= {"0", "1"}
    if width > 3 or matrix:
        raise InputError(
            f"{path} has {width} columns; {_NAME_THEM}, or save a matrix as .npz or .mtx."
        )
    ends = first[:2]
    numbered = any(map(is_number, first))
    if not rest or not all(ends) or numbered or _recurs(rows, number, [0, 1]):
        weights = all(is_number(row[2]) for row in (first, *rest) if row[2])
        return ["source", "target", "weight" if weights else "label"], 0
    above_numbers = width == 2 and all(is_number(cell) for row in rest for cell in row[:2])
    if {"graph", "weight"} & set(map(_role, ends)):
        raise InputError(f"{path}, row {number}, does not name both ends of an edge; {_NAME_THEM}.")
    if above_numbers or _role(first[2]) in ("weight", "label"):
        return ["source", "target", _role(first[2])], number
    raise InputError(f"{path}, row {number}, could be a header or an edge; {_NAME_THEM}.")


def _squashed(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _role(name: str) -> str:
    return _ROLES.get(_squashed(name), name)


def _header(row: list[str]) -> list[str] | None:
    """Return the row with our names for its columns, if two of them name an edge's ends."""
    words = list(enumerate(map(_squashed, row)))
    for (first, source), (second, target) in itertools.permutations(words[:_MOST_COLUMNS], 2):
        if _ENDS.fullmatch(f"{source},{target}"):
            names = list(map(_role, row))
            names[first], names[second] = "source", "target"
            return names
    return None


def _recurs(rows: Rows, number: int, places: list[int]) -> bool:
    """Say whether a row's cells in some columns are used as ids by other rows."""
    cells = {rows[number][place] for place in places}
    return any(
        cell in cells
        for other, row in rows.items()
        if other != number and row != rows[number]
        for place, cell in enumerate(row)
        if place in places
    )
