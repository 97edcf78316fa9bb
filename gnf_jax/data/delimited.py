"""Dividing delimited text into cells."""

import contextlib
import csv
import io
import re
from collections import Counter
from pathlib import Path
from typing import Any

import clevercsv
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from gnf_jax.data.header import is_below_title
from gnf_jax.errors import InputError

MAX_COLUMNS = 50_000
_SEPARATORS = ",;\t|"
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 60, 3000
_TOO_LONG = "more cells than the rows above; put quotes around any cell that holds"
_QUOTED = re.compile(r'"[^"]*(?:"|$)')
_ONE_COLUMN = re.compile(r"\s*\S+ *\n(.*\d|\S+( \S+)?\n)")  # one word, above no likely header
# Between cells: any spaces; each space, so that cells can be empty; or two, so that they hold one.
_GAPS = (" +", " ", "  +")
_ALIGNED = rf"[^ {_SEPARATORS}]  +[^ {_SEPARATORS}]"  # a wide gap that pads no separator


def split_table(text: str, path: str | Path) -> pd.DataFrame:
    """Like `split_cells`, but spaces may separate cells, and a wide title is made blank."""
    if _is_spaced(sample := _first_lines(text)):
        text, separator = _with_tabs(text, path), "\t"
        cells = split_cells(text, path, separator)
        cells.attrs["separator"] = " "
    else:
        cells = split_cells(text, path)
        separator = cells.attrs.get("separator", ",")
        _check_title(sample, separator, path)
    # Unlike a header, a title has a space after each of its commas, or an empty line below it.
    tight = re.search(rf"(?m)^(?=.*{re.escape(separator)}\S).*\n.*\S", _first_lines(text))
    top = text.count("\n", 0, tight.start()) if tight else 0
    if top and is_below_title(cells, top, path):
        cells.iloc[:top] = ""
    return cells


def split_cells(text: str, path: str | Path, separator: str | None = None) -> pd.DataFrame:
    """Return one row of text for each record, blank ones included."""
    if not text or text.isspace():
        return pd.DataFrame()
    if hint := re.match(r'"?sep=(.)"?\n', text):  # Excel's way to name the separator
        text = text[hint.end() - 1 :]
    sample = _first_lines(text)
    separator = hint[1] if hint else separator or _separator(sample)
    dialect: dict[str, Any] = {"delimiter": separator, "skipinitialspace": True}
    try:
        width = max(map(len, csv.reader(io.StringIO(sample), **dialect)))
        if width > MAX_COLUMNS:
            raise InputError(f"{path} has {width:,} columns; the limit is {MAX_COLUMNS:,}.")
        cells = _split(text.encode(), width, separator)
    except (csv.Error, pd.errors.ParserError) as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise InputError(f"{path}, row {line[1]}, has {_TOO_LONG} {separator!r}.") from None
        _check_quotes(text, dialect, path)
        raise InputError(f"{path} is not a table ({error}); save it as CSV.") from None
    ended = text.endswith("\n")
    if len(cells) < text.count("\n") + (not ended):
        _check_quotes(text, dialect, path)
    elif not ended and len(cells) > 1:
        before, last = (line.count(separator) for line in text.rsplit("\n", 2)[-2:])
        if last < min(before, width - 1) and any(cells.iloc[-1].str.strip()):
            raise InputError(f"{path} ends in the middle of row {len(cells)}; copy it again.")
    cells.attrs = {"format": "text", "separator": separator}
    return cells


def _split(data: bytes, width: int, separator: str) -> pd.DataFrame:
    """Use Arrow, which is several times faster, unless rows are uneven or quotes padded or odd."""
    names = list(map(str, range(width)))
    if b'"' not in data or (b' "' not in data and data.count(b'"') % 2 == 0):
        with contextlib.suppress(pa.ArrowInvalid):
            return pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(data) + 1
                ),
                pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            ).to_pandas()
    return pd.read_csv(
        io.BytesIO(data),
        sep=separator,
        names=names,
        dtype="str",
        na_filter=False,
        skipinitialspace=True,
        skip_blank_lines=False,
    )


def _first_lines(text: str) -> str:
    start = re.match(rf"\s*(?:.*\n?){{1,{_SAMPLE_LINES}}}", text)
    return start[0] if start else text


def _separator(sample: str) -> str:
    present = [separator for separator in _SEPARATORS if separator in sample]
    if not present:
        return ","
    # Detection is slow, and needs only a few whole lines.
    end = sample.find("\n", _SAMPLE_CHARACTERS)
    sample = re.sub(r' +(?=")|(?<=") +', "", sample[:end] if end > 0 else sample)
    if len(present) > 1:
        dialect = clevercsv.Detector().detect(sample, delimiters=present)
        if dialect is not None and dialect.delimiter in present:
            return dialect.delimiter
    return max(present, key=sample.lstrip().partition("\n")[0].count)


def _is_spaced(sample: str) -> bool:
    """Say whether the lines are cells between spaces, and not delimited or one column of text."""
    if re.match('"?sep=', sample) or _ONE_COLUMN.match(sample):
        return False
    sample = _QUOTED.sub("_", sample)
    lines = [line.strip(" ") for line in sample.split("\n") if line.strip()]
    if not lines:
        return False
    rows = lines[len(lines) // 2 :]  # below any title

    def mostly(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, row)) for row in rows) > len(rows)

    in_numbers = not re.search(r"[;\t|]|,(?!\d)|(?<!\d),", "\n".join(lines))
    if mostly(f"[{_SEPARATORS}]") and not in_numbers:
        # If the separators divide cells, the first line with one is a header, which has no gaps.
        first = re.search(rf"(?m)^.*[{_SEPARATORS}].*(?=\n.*\S)", sample)
        return bool(first and re.search(_ALIGNED, first[0])) and mostly(_ALIGNED)
    even = len({len(line.split()) for line in [*lines[-2:], *rows]}) == 1
    return mostly(" ") and (even or mostly(r"  |(^| )-?\d[\d.,]*( |$)"))


def _check_title(sample: str, separator: str, path: str | Path) -> None:
    """Refuse a title with as many words as every row, which could as well be their header."""
    text = re.sub(f" *{re.escape(separator)} *", separator, _QUOTED.sub("_", sample))
    top, *rows = text.strip().split("\n")
    words = {len(line.split()) for line in (top, *rows)}
    if separator not in top + "\t" and len(words) == 1 and max(words) > 1:
        raise InputError(
            f"{path} could have spaces between its cells, or {separator!r} below a title; put "
            f"quotes around cells that hold {separator!r}, or an empty line below the title."
        )


def _with_tabs(text: str, path: str | Path) -> str:
    """Put tabs for the spaces between cells, if just one way gives every row equally many."""
    trimmed = "\n".join(line.strip(" ") for line in text.split("\n"))
    readings = dict.fromkeys(_tabs_for(gap, text if gap == " " else trimmed) for gap in _GAPS)
    odd_rows = {}
    for reading in readings:
        lines = reading.split("\n")
        widths = [_QUOTED.sub("_", line).count("\t") + 1 if line.strip() else 0 for line in lines]
        usual = Counter(filter(None, widths)).most_common(1)[0][0]
        # A title ends at an empty line.
        top = max((row for row in range(widths.index(usual)) if not widths[row]), default=0)
        if usual > 1:
            odd = [
                row for row, width in enumerate(widths[top:], top + 1) if width not in (0, usual)
            ]
            odd_rows["\n" * top + "\n".join(lines[top:])] = odd
    fitting = [reading for reading, odd in odd_rows.items() if not odd]
    if len(fitting) == 1:
        return fitting[0]
    odd = min(odd_rows.values(), key=len, default=[])
    cause = f"row {odd[0]} has more or fewer than the rest" if odd else "some may hold spaces too"
    raise InputError(
        f"{path} has spaces between its cells, and {cause}; put quotes around cells that are "
        "empty or hold spaces, or save it as CSV."
    )


def _tabs_for(gap: str, text: str) -> str:
    parts = text.split('"')
    parts[::2] = [re.sub(gap, "\t", unquoted) for unquoted in parts[::2]]
    return '"'.join(parts)


def _check_quotes(text: str, dialect: dict[str, Any], path: str | Path) -> None:
    """Refuse a stray quote, which would join the rows after it into one cell."""
    rows = 0
    try:
        for _ in csv.reader(io.StringIO(re.sub('" +', '"', text)), strict=True, **dialect):
            rows += 1
    except csv.Error:
        raise InputError(
            f"{path}, row {rows + 1}, has a quote that is not closed; close it, or copy the file "
            "again if it was cut short."
        ) from None
