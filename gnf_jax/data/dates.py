"""Dates as people write them: 2024-01-31, 31/01/2024, 1/31/24, 31.01.2024 and 31 Jan 2024."""

import numpy as np
import pandas as pd
import pyarrow as pa

from gnf_jax.data.numerals import matches
from gnf_jax.errors import InputError

_TIME = r"([T ,]+\d\d?:\d\d.*)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_LAST = rf"^(\d\d?)[./-](\d\d?)[./-](\d{{4}}){_TIME}$"
# The date parser invents whatever a cell lacks, so only whole dates may reach it.
_WHOLE_DATE = (
    rf"(?i)(\d{{4}}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-]\d{{4}}|\d\d?/\d\d?/\d\d"
    rf"|\d\d\.\d\d\.\d\d|\d\d?\.?[ -]{_MONTH}[ -]\d\d(\d\d)?|{_MONTH} \d\d?,? \d{{4}}){_TIME}"
)


def parse_dates(cells: pa.Array, day_first: bool | None) -> np.ndarray:
    """Return each cell's time, in UTC if it names a zone, or NaT.

    Day and month are in the order under which more cells are dates. `day_first` settles a tie.

    >>> parse_dates(pa.array(["1/2/24", "13/2/24"]), None).astype("M8[D]")
    array(['2024-02-01', '2024-02-13'], dtype='datetime64[D]')
    """
    times = np.full(len(cells), np.datetime64("NaT", "us"))
    likely = matches(cells, _WHOLE_DATE)
    if not likely.any():
        return times
    text = pd.Series(cells.filter(likely), dtype="str")
    for years, century in ((r"69|[7-9]\d", 19), (r"\d\d", 20)):  # as POSIX reads two digits
        text = text.str.replace(
            rf"^(\d\d?[./ -]+\w+[./ -]+)({years})([T ,]|$)", rf"\g<1>{century}\2\3", regex=True
        )
    year_last = text.str.fullmatch(_YEAR_LAST)
    times[likely] = _read(text.str.replace(_YEAR_LAST, r"\3-\2-\1\4", regex=True))
    if year_last.any():
        other = _read(text.str.replace(_YEAR_LAST, r"\3-\1-\2\4", regex=True))
        if not _day_comes_first(text, times[likely], other, day_first):
            times[likely] = other
    return times


def _day_comes_first(
    text: pd.Series, by_day: np.ndarray, by_month: np.ndarray, stated: bool | None
) -> bool:
    if lead := np.isnat(by_month).sum() - np.isnat(by_day).sum():
        return bool(lead > 0)
    if stated is not None:
        return stated
    # Nobody who puts the month first writes dots.
    unsure = text[(by_day != by_month) & ~np.isnat(by_day) & ~text.str.match(r"\d+\.")]
    if len(unsure):
        raise InputError(
            f"{unsure.iloc[0]!r} could have the day or the month first; "
            "say which with --day-first or --no-day-first (day_first= in Python)"
        )
    return True


def _read(text: pd.Series) -> np.ndarray:
    def convert(cells: pd.Series, form: str) -> np.ndarray:
        times = pd.to_datetime(cells, format=form, errors="coerce", utc=True)
        return times.dt.tz_localize(None).to_numpy("datetime64[us]", copy=True)

    times = convert(text, "ISO8601")
    # The lenient parser is slow, and would swap a month above 12 with the day.
    lenient = np.isnat(times) & ~text.str.match(r"\d{4}\D(1[3-9]|[2-9]\d)").to_numpy(bool)
    times[lenient] = convert(text[lenient], "mixed")
    return times
