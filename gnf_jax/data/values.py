"""Deciding whether a column of text holds numbers, dates, booleans or words."""

import unicodedata
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gnf_jax.data.dates import parse_dates
from gnf_jax.data.numerals import Decimal, matches, parse_numbers, plain_numbers, without_unit
from gnf_jax.errors import InputError

MISSING = (
    *("", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)
_MISSING = pa.array(MISSING, pa.large_string())
# Only among numbers or dates: elsewhere "None" may well be a category.
_ALSO_MISSING = r"(?i)n/?a|nan|null|none|missing|--?|[–—.]"
_MEASUREMENT = r"[^\pL\d]{0,2}\d+[.,]\d+\D{0,8}"
_STRAIGHT = str.maketrans("‘’“”‐–—", "''\"\"---")


def fold(text: Any) -> str:
    """Return the form in which text is compared: without case, typography or extra spaces."""
    text = str(text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_STRAIGHT)
    return " ".join(text.casefold().split())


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
    cells = pa.array(text, pa.large_string())
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    if pc.any(missing := pc.is_in(cells, _MISSING)).as_py():
        cells = pc.if_else(missing, None, cells)
    if expect is None and (cells.null_count == len(cells) or _are_codes(cells)):
        values = pd.array(cells, "str")
    elif expect != "dates" and (numbers := plain_numbers(cells, decimal)) is not None:
        values = _whole_if_possible(numbers)
    else:
        values = _parse_distinct(cells, text, decimal, day_first, expect)
    return pd.Series(values, text.index, name=text.name, copy=False)


def _parse_distinct(
    cells: pa.Array, text: pd.Series, decimal: Decimal | None, day_first: bool | None, expect: Any
) -> Any:
    encoded = cells.dictionary_encode("encode")
    codes, distinct = encoded.indices.to_numpy(), encoded.dictionary
    blank = distinct.is_null().to_numpy(zero_copy_only=False)
    if not expect and len(distinct) < 20 and (blank | matches(distinct, "(?i)true|false")).all():
        return pd.arrays.BooleanArray(matches(distinct, "(?i)true"), blank).take(codes)
    for kind in [expect] if expect else ["numbers", "dates"]:
        try:
            if kind == "numbers":
                values = _whole_if_possible(parse_numbers(without_unit(distinct), decimal))
            else:
                values = parse_dates(distinct, day_first)
        except InputError as error:
            raise InputError(f"In column {text.name!r}, {error}.") from None
        parsed = ~pd.isna(values)
        # Many different fractions are no categories, however they are spoiled.
        measured = matches(distinct, _MEASUREMENT).sum() > max(len(distinct) / 2, 10)
        if not (expect or measured or parsed.any()):
            continue
        stray = ~(blank | parsed | matches(distinct, _ALSO_MISSING))
        if not stray.any():
            return values[codes]
        if expect or measured or _are_slips(stray, parsed, np.bincount(codes)):
            first = stray[codes].argmax()
            otherwise = " For categories, pass --categorical (in Python, use the category dtype)."
            raise InputError(
                f"Column {text.name!r} holds {kind}, but row {text.index[first]} has "
                f"{text.iloc[first]!r}; correct or blank that cell.{'' if expect else otherwise}"
            )
    return pd.array(cells, "str")


def _are_codes(cells: pa.Array) -> bool:
    """Leading zeros, or more digits than a float holds, make a code and not a quantity."""
    if not pc.all(pc.ascii_is_decimal(cells)).as_py():
        return False
    lengths = pc.binary_length(cells)
    padded = pc.and_(pc.starts_with(cells, "0"), pc.greater(lengths, 1))
    return bool(pc.any(padded).as_py() or pc.max(lengths).as_py() > 15)


def _are_slips(stray: np.ndarray, parsed: np.ndarray, counts: np.ndarray) -> bool:
    """Say whether the odd cells are few, or a word such as "unknown" among many values."""
    few = counts[stray].sum() <= max(counts[parsed].sum() / 20, 1) < counts[parsed].sum()
    return bool(few or (stray.sum() <= 3 and parsed.sum() > 20))


def _whole_if_possible(numbers: np.ndarray) -> Any:
    whole = (numbers == np.round(numbers)) & (np.abs(numbers) < 2**53)
    return numbers.astype(np.int64) if whole.all() else numbers
