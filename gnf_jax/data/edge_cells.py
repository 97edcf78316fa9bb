"""The values in an edge list's cells: numbers, and names that look like slips."""

import re
import unicodedata
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from gnf_jax.data.edge_rows import SHEET_ERROR, is_number
from gnf_jax.data.numerals import parse_numbers
from gnf_jax.errors import InputError

_CODE = re.compile(r"0\d+")  # such as 007, which is text whatever the other ids are
_NO_VALUE = re.compile(r"nan?|n/a|null|none|-?inf(inity)?|[-?–—]", re.IGNORECASE)


def check_names(records: dict[int, dict], columns: Sequence[str], path: Path) -> None:
    """Refuse a missing value that would pass for a name, and warn of what may be a typing error."""
    rows: dict[str, int] = {}
    for number, record in records.items():
        for column in columns:
            if isinstance(record.get(column), str):
                rows.setdefault(record[column], number)
    words = [name for name in rows if not is_number(name)]
    numbered = len(words) < len(rows) / 2  # among names, NA may be Namibia
    coded = any(map(_CODE.fullmatch, rows))
    spellings: dict[str, str] = {}
    doubts = []
    for name in words:
        where = f"{path}, row {rows[name]}, has {name!r}"
        if re.fullmatch(SHEET_ERROR, name) or (numbered and _NO_VALUE.fullmatch(name)):
            raise InputError(f"{where} as its {' or '.join(columns)}; correct or remove that row.")
        key = unicodedata.normalize("NFKC", name).casefold().strip(".")
        if numbered and not coded:
            doubts.append(f"{where} among numbers, so all of them are read as text.")
        elif spellings.setdefault(key, name) != name:
            doubts.append(f"{where}, which is read as different from {spellings[key]!r}.")
    if doubts:
        warnings.warn(doubts[0], stacklevel=2)


def convert_numbers(records: dict[int, dict], column: str, path: Path) -> None:
    """Convert a column in place if its cells are all numbers, as weights must be."""
    cells = {number: record[column] for number, record in records.items() if column in record}
    try:
        values = parse_numbers(pa.array(cells.values(), pa.string()), None)
    except InputError as error:
        if column != "weight":
            return
        cause = str(error).partition(";")[0]
        raise InputError(f"{path}: the weight {cause}; write it as 1234 or 1.2340.") from None
    wrong = np.array(list(cells))[np.isnan(values)].tolist()
    if column != "weight" and (wrong or any(map(_CODE.match, cells.values()))):
        return
    if wrong:
        raise InputError(
            f"{path}, row {wrong[0]}, has the weight {cells[wrong[0]]!r}; write a plain number."
        )
    for (number, text), value in zip(cells.items(), values.tolist(), strict=True):
        records[number][column] = int(text) if re.fullmatch(r"[-+]?\d+", text) else value
