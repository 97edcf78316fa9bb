"""Finding a table's header among a file's first rows, and its columns by name."""

import difflib
import re
from collections import Counter
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gnf_jax.data.numerals import parse_numbers
from gnf_jax.data.values import MISSING, fold
from gnf_jax.errors import InputError

_SAMPLE_ROWS = 100
_FOOTER = re.compile(
    r"((grand )?totals?|sum|summe|gesamt|totaal|totale|average|mean):?"
    r"|(source|note|quelle)s?:.*|```"
)


def apply_header(cells: pd.DataFrame, known: Container[str] = ()) -> tuple[pd.DataFrame, int]:
    """Return the rows below the header with their columns named, and the header's row number.

    A title or notes above the header are passed over, and so is a row of dashes below it. A
    column without a name is called "column N", or dropped if it is empty as well. A last row
    such as "Average" is refused as a footer, unless that word, folded, is `known` as data.
    """
    sample = cells.iloc[:_SAMPLE_ROWS].to_numpy()
    top = _header_position(sample != "")
    names, body = sample[top], cells.iloc[top + 1 :]
    if len(body) and re.fullmatch("[-=:]+", "".join(body.iloc[0])):
        body = body.iloc[1:]
    if body.empty:
        raise InputError("There are no rows below the header; export the table again.")
    below = body.iloc[:_SAMPLE_ROWS].to_numpy()
    if _is_data(names, below):
        raise InputError(
            f"Row {cells.index[top]} looks like data; put a row with a name for every column "
            "above it."
        )
    if _is_second_header(below[0], below[1:]):
        raise InputError(
            f"The header could be row {cells.index[top]} or row {body.index[0]}; remove the other "
            "or, if the second is data, move it further down."
        )
    keep, last_named = names != "", np.flatnonzero(names != "")[-1]
    for place in np.flatnonzero(~keep):
        filled = body.iloc[:, place] != ""
        keep[place] = filled.any()
        if keep[place] and place > last_named:
            raise InputError(
                f"Row {filled.idxmax()} has more cells than the header; name every column, and put "
                "quotes around any cell that holds the separator."
            )
    named = [" ".join(name.split()) or f"column {place}" for place, name in enumerate(names, 1)]
    body = body.set_axis(named, axis=1).loc[:, keep]
    check_names(body.columns)
    _refuse_footer(body, known)
    return body, int(cells.index[top])


def is_below_title(cells: pd.DataFrame, top: int, path: str | Path) -> bool:
    """Say whether a row is the header, though a row above it would be taken for one.

    It is if it holds only words that do not recur, some of them above numbers.
    """
    sample = cells.iloc[: top + _SAMPLE_ROWS].map(str.strip).to_numpy()
    rival, below = _header_position(sample != ""), sample[top + 1 :]
    if rival >= top or not len(below := below[(below != "").any(1)]):
        return False
    names, used = sample[top], (below != "").any(0)
    if not _are_new_words(names, below):
        return False
    if (np.isnan(_numbers(below[:10])).mean(0) < 0.5).any():
        return True
    if any(2 * len(set(column)) <= len(column) for column in below.T[used]):
        raise InputError(
            f"{path}: the header could be row {rival + 1} or row {top + 1}; remove any title, and "
            "any empty row or spaces after commas that set the header apart."
        )
    return False


def check_names(names: pd.Index) -> None:
    if names.has_duplicates:
        raise InputError(f"Two columns are called {names[names.duplicated()][0]!r}; rename one.")


def find_column(name: Any, columns: Iterable[Any]) -> Any:
    """Return the column of that name, in any letter case, or raise `InputError`."""
    if name in columns:
        return name
    matches = [column for column in columns if fold(column) == fold(name)]
    if len(matches) == 1:
        return matches[0]
    raise InputError(f"There is no column {name!r}; {choices(columns, str(name))}.")


def choices(columns: Iterable[Any], wanted: str = "label") -> str:
    """List the columns for a message: all of a few, or those nearest to the wanted name."""
    names = list(map(str, columns))
    shown = names if len(names) <= 20 else difflib.get_close_matches(wanted, names, 10, 0)
    others = f" and {len(names) - len(shown):,} others" * (len(shown) < len(names))
    return f"choose from {', '.join(map(repr, shown))}{others}"


def _header_position(filled: np.ndarray) -> int:
    """Return the first row that spans the columns in common use, and names most of them."""
    common = filled[len(filled) // 2 :].mean(0) >= 0.5
    if not common.any():
        return 0
    spans = filled[:, np.flatnonzero(common)[-1] :].any(1)
    # A header one name short is a mistake to report, not a title to pass over.
    spans |= filled.sum(1) >= max(common.sum() - 1, 3)
    named = filled[:, common]
    named[:, 0] = True  # an exported index has no name
    return int((spans & (named.mean(1) > 0.5)).argmax())


def _is_data(names: np.ndarray, below: np.ndarray) -> bool:
    numbers = _numbers(np.vstack([names, below[:10]]))
    is_number = ~np.isnan(numbers)
    is_word = ~is_number[0] & ~np.isin(names, MISSING)
    if (is_word & (is_number[1:].mean(0) > 0.5)).any():
        return False
    recurs = (below == names).any(0)[is_word]
    if 2 * recurs.sum() > len(recurs):
        return True
    # Numbers can be names when they count up, as years and wavelengths do.
    numeric = numbers[0, is_number[0]]
    return len(numeric) == 1 or bool((np.diff(numeric) <= 0).any())


def _is_second_header(row: np.ndarray, below: np.ndarray) -> bool:
    """Say whether a row alone has values of its own in two columns; one could be a rare class."""
    if len(below) < 10 or not _are_new_words(row, below):
        return False
    counts = [Counter(filter(None, column)).values() for column in below.T]
    return sum(min(column, default=0) > 1 for column in counts) >= 2


def _are_new_words(row: np.ndarray, below: np.ndarray) -> bool:
    """Say whether a row has a word above each column in use, and none of them recurs there."""
    used = (below != "").any(0)
    if (below == row)[:, used].any() or np.isin(row[used], MISSING).any():
        return False
    return bool(np.isnan(_numbers(row)[used]).all())


def _numbers(rows: np.ndarray) -> np.ndarray:
    """Return each cell's number, with either decimal mark, or NaN."""
    cells = pa.array([cell.replace(",", ".") for cell in rows.flat])
    return parse_numbers(cells, ".").reshape(rows.shape)


def _refuse_footer(body: pd.DataFrame, known: Container[str]) -> None:
    last = body.iloc[-1]
    place = (last != "").argmax()
    word = last.iloc[place]
    alone = (body.iloc[:, place] == word).sum() == 1
    if alone and _FOOTER.fullmatch(fold(word)) and fold(word) not in known:
        raise InputError(f"Row {last.name}, {word!r}, is a footer and not data; remove it.")
