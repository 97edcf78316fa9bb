"""Numbers as people write them: 1,234.5 and 1.234,5, (12) and 12-, $3 and 40%."""

import contextlib
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from gnf_jax.errors import InputError

Decimal = Literal[".", ","]

_SAMPLE_CELLS = 20_000
# Rewrites that leave a sign, digits, group marks and a decimal mark.
_TIDY = (
    ("−", "-"),
    ("^(-?)[$€£¥] ?| ?[$€£¥%]$", r"\1"),
    (r"^\((\d[\d.,' ]*)\)$", r"-\1"),
    (r"^(\d[\d.,' ]*)-$", r"-\1"),
)


def parse_numbers(text: pd.Series, decimal: Decimal | None) -> np.ndarray:
    """Return each cell's finite number, or NaN.

    The decimal mark is the one under which more cells are numbers. `decimal` settles a tie.

    >>> parse_numbers(pd.Series(["1.234", "0,5", "many"]), None)
    array([1.234e+03, 5.000e-01,       nan])
    """
    if decimal == ".":
        with contextlib.suppress(pa.ArrowInvalid):
            _cast(text.iloc[:20])  # a cast that fails is slow, so try a few cells first
            return _cast(text)
    point, comma = _both_ways(text)
    points, commas = (~np.isnan(point)).sum(), (~np.isnan(comma)).sum()
    if points != commas:
        return point if points > commas else comma
    differ = (point != comma) & ~np.isnan(point)
    # Three decimals in every cell is ordinary. Beside whole numbers, they may be thousands.
    if decimal is None and differ.any() and ((point == comma).any() or "," in text[differ].iloc[0]):
        raise InputError(
            f"{text[differ].iloc[0]!r} could have a decimal mark or a thousands mark; "
            "say which is the decimal mark with --decimal (decimal= in Python)"
        )
    return comma if decimal == "," else point


def decimal_mark(table: pd.DataFrame) -> Decimal | None:
    """Return the decimal mark that the first rows' unambiguous numbers use, if they agree."""
    sample = table.iloc[: max(_SAMPLE_CELLS // (table.shape[1] + 1), 1)]
    point, comma = map(np.isnan, _both_ways(pd.Series(sample.to_numpy().ravel(), dtype="str")))
    points, commas = (comma & ~point).any(), (point & ~comma).any()
    return None if points == commas else "." if points else ","


def _both_ways(text: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Read the cells with a decimal point, and with a decimal comma."""
    point, comma = np.full((2, len(text)), np.nan)
    likely = text.str.fullmatch(r"\P{L}*\p{Nd}(\P{L}|e|E)*").to_numpy(bool)
    if likely.any():
        text = text[likely]
        unit = np.where(text.str.endswith("%"), 100, 1)
        if not text.str.isascii().all():
            text = text.str.normalize("NFKC")
        for pattern, replacement in _TIDY:
            text = text.str.replace(pattern, replacement, regex=True)
        point[likely], comma[likely] = _read(text, ".", ",") / unit, _read(text, ",", ".") / unit
    return point, comma


def _read(text: pd.Series, decimal: str, group: str) -> np.ndarray:
    groups = f"[{group}'’ ]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({groups}\d{{3}})+)"
    pattern = rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?"
    valid = text.where(text.str.fullmatch(pattern))
    return _cast(valid.str.replace(groups, "", regex=True).str.replace(decimal, "."))


def _cast(text: pd.Series) -> np.ndarray:
    numbers = pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isinf(numbers), np.nan, numbers)
