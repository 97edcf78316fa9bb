"""Numbers as people write them: 1,234.5 and 1.234,5, (12) and 12-, $3, 40% and 5 kg.

Cells are Arrow strings, since pandas's string methods would cost several times as much.
"""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnf_jax.errors import InputError

Decimal = Literal[".", ","]

# Rewrites that leave a sign, digits, group marks and a decimal mark.
_TIDY = (
    ("−", "-"),
    (r"^(-?)\p{Sc} ?| ?[\p{Sc}%]$", r"\1"),
    (r"^\((\d[\d.,' ]*)\)$", r"-\1"),
    (r"^(\d[\d.,' ]*)-$", r"-\1"),
)
# Other words before a number, as in "Room 12", make a name.
_WITH_UNIT = (
    r"^(?:(?P<currency>USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|R\$|Rs\.?) ?)?(?P<number>\PL*\d)"
    r"\pZ?(?P<unit>[\pL°][\pL/²³]{0,7}?)?s?$"
)


def parse_numbers(cells: pa.Array, decimal: Decimal | None) -> np.ndarray:
    """Return each cell's finite number, or NaN.

    The decimal mark is the one under which more cells are numbers. `decimal` settles a tie.

    >>> parse_numbers(pa.array(["1.234", "0,5", "many"]), None).tolist()
    [1234.0, 0.5, nan]
    """
    point, comma = _both_ways(cells)
    if lead := np.isnan(comma).sum() - np.isnan(point).sum():
        return point if lead > 0 else comma
    unsure = cells.filter((point != comma) & ~np.isnan(point))
    # Three decimals in every cell is ordinary. Beside whole numbers, they may be thousands.
    if decimal is None and len(unsure) and ((point == comma).any() or _occurs(",", unsure)):
        raise InputError(
            f"{unsure[0].as_py()!r} could have a decimal mark or a thousands mark; "
            "say which is the decimal mark with --decimal (decimal= in Python)"
        )
    return comma if decimal == "," else point


def plain_numbers(cells: pa.Array, decimal: Decimal | None) -> np.ndarray | None:
    """Return what `parse_numbers` would, much sooner, or None unless every cell is plain."""
    if decimal != "." and _occurs(".", cells):
        return None
    try:
        for part in (cells[:20], cells):  # a cast that fails is slow, so try a few cells first
            numbers = _cast(pc.replace_substring(part, ",", ".") if decimal == "," else part)
    except pa.ArrowInvalid:
        return None
    return numbers if np.isnan(numbers).sum() == cells.null_count else None


def without_unit(cells: pa.Array) -> pa.Array:
    """If most numbers are typed with one unit, return those without it, and null for the rest.

    >>> without_unit(pa.array(["1 year", "2.5years", "3 days"])).to_pylist()
    ['1', '2.5', None]
    """
    currency, number, unit = pc.extract_regex(cells, _WITH_UNIT).flatten()
    units = pc.utf8_lower(pc.if_else(pc.equal(unit, ""), currency, unit))
    counts = pc.value_counts(units.drop_null())
    usual = counts[np.argmax(counts.field("counts"))]["values"] if len(counts) else None
    return pc.if_else(pc.equal(units, usual), number, None) if usual and usual.as_py() else cells


def decimal_mark(cells: pa.Array) -> Decimal | None:
    """Return the decimal mark that the unambiguous numbers use, if they agree."""
    point, comma = map(np.isnan, _both_ways(cells.filter(matches(cells, ".*[.,].*"))))
    points, commas = (comma & ~point).any(), (point & ~comma).any()
    return None if points == commas else "." if points else ","


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    """Say which cells match a regular expression from start to end."""
    found = pc.match_substring_regex(cells, f"^(?:{pattern})$")
    return found.fill_null(False).to_numpy(zero_copy_only=False)


def _occurs(mark: str, cells: pa.Array) -> bool:
    return bool(pc.any(pc.match_substring(cells, mark)).as_py())


def _both_ways(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Read the cells with a decimal point, and with a decimal comma."""
    point, comma = np.full((2, len(cells)), np.nan)
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.utf8_normalize(cells, "NFKC")
    if (likely := matches(cells, r"[^a-zA-Z]*\d[^a-df-zA-DF-Z]*")).any():
        cells = cells.filter(likely)
        unit = np.where(pc.ends_with(cells, "%"), 100, 1)
        for pattern, replacement in _TIDY:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
        point[likely], comma[likely] = _read(cells, ".", ",") / unit, _read(cells, ",", ".") / unit
    return point, comma


def _read(cells: pa.Array, decimal: str, group: str) -> np.ndarray:
    groups = f"[{group}'’ ]"
    lakhs = r"(,\d\d)*" if group == "," else ""  # India's 12,34,567
    whole = rf"(\d+|[1-9]\d{{0,2}}{lakhs}({groups}\d{{3}})+)"
    pattern = rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?"
    valid = pc.if_else(matches(cells, pattern), cells, None)
    return _cast(pc.replace_substring(pc.replace_substring_regex(valid, groups, ""), decimal, "."))


def _cast(cells: pa.Array) -> np.ndarray:
    numbers = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isinf(numbers), np.nan, numbers)
