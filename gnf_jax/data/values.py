"""Deciding whether a column of text holds numbers, dates, booleans or words."""

import unicodedata
from typing import Any, Literal

import numpy as np
import pandas as pd

from gnf_jax.data.dates import parse_dates
from gnf_jax.data.numerals import Decimal, parse_numbers
from gnf_jax.errors import InputError

MISSING = (
    *("", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)
# In any letter case, and only among numbers or dates: elsewhere "None" may well be a category.
_ALSO_MISSING = ("na", "n/a", "nan", "null", "none", "missing", "-", "--", "–", "—", ".")
# Leading zeros, or more digits than a float holds, make a code and not a quantity.
_CODE = r"0\d+|\d{16,}"


def fold(text: Any) -> str:
    """Return the form in which text is compared: without case, width or extra spaces."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def parse_column(
    text: pd.Series,
    decimal: Decimal | None = ".",
    day_first: bool | None = None,
    expect: Literal["numbers", "dates"] | None = None,
) -> pd.Series:
    """Return stripped text as numbers, dates or booleans if that is what it holds.

    A few other words among numbers or dates are an error that names the row, by its index.
    With `expect`, any other word is.
    """
    codes, distinct = pd.factorize(text.fillna(""))
    cells = pd.Series(distinct, dtype="str")
    known = ~cells.isin(MISSING).to_numpy()
    cells = cells.where(known)

    def spread(values: Any) -> pd.Series:
        return pd.Series(values).take(codes).set_axis(text.index).rename(text.name)

    if expect is None:
        if not known.any() or _are_codes(cells):
            return spread(cells)
        if len(cells) < 20 and cells[known].str.lower().isin(["true", "false"]).all():
            return spread((cells.str.lower() == "true").astype("boolean").where(known))
    for kind in [expect] if expect else ["numbers", "dates"]:
        try:
            is_number = kind == "numbers"
            values = parse_numbers(cells, decimal) if is_number else parse_dates(cells, day_first)
        except InputError as error:
            raise InputError(f"In column {text.name!r}, {error}.") from None
        parsed = ~pd.isna(values)
        stray = known & ~parsed
        if not (expect or parsed.any()):
            continue
        if stray.any():
            stray[stray] = ~cells[stray].str.lower().isin(_ALSO_MISSING)
        if not stray.any():
            return spread(_whole_if_possible(values) if is_number else values)
        if expect or _are_slips(stray, parsed, np.bincount(codes)):
            first = stray[codes].argmax()
            raise InputError(
                f"Column {text.name!r} holds {kind}, but row {text.index[first]} has "
                f"{text.iloc[first]!r}; correct or blank that cell."
                + " For categories, pass --categorical (in Python, use the category dtype)."
                * (expect is None)
            )
    return spread(cells)


def _are_codes(cells: pd.Series) -> bool:
    known = cells.dropna()
    return bool(known.str.isdecimal().all() and known.str.fullmatch(_CODE).any())


def _are_slips(stray: np.ndarray, parsed: np.ndarray, counts: np.ndarray) -> bool:
    """Say whether the odd cells are few, or a word such as "unknown" among many values."""
    few = counts[stray].sum() <= max(counts[parsed].sum() / 20, 1) < counts[parsed].sum()
    return bool(few or (stray.sum() <= 3 and parsed.sum() > 20))


def _whole_if_possible(numbers: np.ndarray) -> Any:
    whole = (numbers == np.round(numbers)) & (np.abs(numbers) < 2**53)
    return numbers.astype(np.int64) if whole.all() else numbers
