"""`read_table`: a spreadsheet or its export, as a DataFrame."""

import contextlib
import warnings
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from gnf_jax.data.cells import read_cells
from gnf_jax.data.header import apply_header, choices, find_column
from gnf_jax.data.numerals import Decimal, decimal_mark
from gnf_jax.data.values import MISSING, fold, parse_column
from gnf_jax.errors import InputError

_SAMPLE_CELLS = 5000


def read_table(
    path: str | Path,
    *,
    id: str | None = None,
    categorical: Iterable[str] = (),
    ignore: Iterable[str] = (),
    decimal: Decimal | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV, a workbook or Parquet, gzipped or not, keeping every row that is not empty.

    The format, encoding, separator and header row are found from the content, and recorded in
    the result's `attrs`. Each column becomes numbers, dates, booleans or text. Columns are named
    here in any letter case.

    Args:
        path: The file.
        id: A column to become the index, exactly as typed. By default rows are numbered from 0.
        categorical: Columns to keep exactly as typed, with the category dtype. Only blank cells
            are missing in them.
        ignore: Columns to leave out.
        decimal: The decimal mark, for numbers such as 1.234 when the file does not settle it.
        day_first: Whether 01/02/2024 is in February, when the column does not settle it.
        encoding: The text's encoding, such as "cp1250", if it is not found correctly.
    """
    with _body_of(path, read_cells(path, encoding)) as (body, how):
        return _parse(body, how, id, categorical, ignore, decimal, day_first)


def read_labelled_table(
    path: str | Path, target: str | None = None, unlabeled: str | None = None, **options: Any
) -> tuple[pd.DataFrame, pd.Series]:
    """Return a table without its label column, and the labels as typed or NaN.

    Args:
        path: The file.
        target: The label column. By default the one called label, class or target.
        unlabeled: What marks an unlabelled row, beside a blank. By default ?, NA and the like.
        options: As for `read_table`.
    """
    with _body_of(path, read_cells(path, options.pop("encoding", None))) as (body, how):
        labels = body.pop(_default_target(body) if target is None else find_column(target, body))
        table = _parse(body, how, **options)
    missing = labels.isin(MISSING if unlabeled is None else ["", unlabeled])
    if unlabeled is None and len(marks := labels[missing & (labels != "")]):
        warnings.warn(
            f"{len(marks):,} labels such as {marks.iloc[0]!r} are read as unlabelled. "
            'If that is a class, pass --unlabeled "".',
            stacklevel=2,
        )
    return table, labels.mask(missing).set_axis(table.index)


class Precedent(NamedTuple):
    """How the table that trained a model was read. It settles what a later file leaves open."""

    id: str | None = None
    separator: str | None = None
    decimal: Decimal | None = None
    day_first: bool | None = None
    stated_encoding: str | None = None


def read_new_rows(
    path: str | Path,
    needs: dict[str, list[str] | None] | None,
    before: Precedent,
    *,
    id: str | None = None,
    decimal: Decimal | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Return a table's rows for a model that was trained on another.

    `needs` is what `ColumnEncoder.needs` returns, and None reads every column. The keywords are
    those of `read_table`.
    """
    cells = read_cells(path, encoding, code_page=before.stated_encoding)
    categories = {name: words for name, words in (needs or {}).items() if words is not None}
    with _body_of(path, cells, set().union(*categories.values())) as (body, how):
        if id is None and before.id and fold(before.id) in map(fold, body):
            id = before.id
        if needs is not None:
            body = body.loc[:, body.columns.isin(_find_all([*needs, *filter(None, [id])], body))]
        day_first = before.day_first if day_first is None else day_first
        usual = before.decimal if how.get("separator") == before.separator else None
        return _parse(body, how, id, categories, (), decimal, day_first, usual)


@contextlib.contextmanager
def _body_of(
    path: str | Path, cells: pd.DataFrame, known: Container[str] = ()
) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
    """Yield the named columns of text and how they were read, and name the file in any error."""
    how, cells.attrs = cells.attrs, {}
    try:
        body, how["header_row"] = apply_header(cells, known)
        yield body, how
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _parse(
    body: pd.DataFrame,
    how: dict[str, Any],
    id: str | None = None,
    categorical: Iterable[str] = (),
    ignore: Iterable[str] = (),
    decimal: Decimal | None = None,
    day_first: bool | None = None,
    usual: Decimal | None = None,
) -> pd.DataFrame:
    if decimal not in (".", ",", None):
        raise InputError(f"decimal must be '.' or ','; got {decimal!r}.")
    ids = pd.RangeIndex(len(body)) if id is None else _ids(body.pop(find_column(id, body)))
    as_typed = _find_all(categorical, body)
    body = body.drop(columns=_find_all(ignore, body))
    if body.empty:
        raise InputError("No column is left to describe the rows; check the file's separator.")
    # Decimal commas go with semicolons, tabs and bars, so only those leave room for doubt.
    usual = usual or ("." if how.get("separator", ",") == "," else None)
    sample = body.iloc[: _SAMPLE_CELLS // body.shape[1] + 1].drop(columns=as_typed).to_numpy(object)
    decimal = decimal or decimal_mark(pa.array(sample.ravel(), pa.string())) or usual
    columns = {
        name: text.where(text != "").astype("category")
        if name in as_typed
        else parse_column(text, decimal, day_first)
        for name, text in body.items()
    }
    numbers = [column.to_numpy() for column in columns.values() if column.dtype.kind in "if"]
    sums = [_ends_in_its_sum(values) for values in numbers if not np.isnan(values[-1])]
    if 2 * sum(sums) > len(sums):
        raise InputError(f"Row {body.index[-1]} is the sum of the rows above; remove it.")
    table = pd.DataFrame(columns, copy=False).set_axis(ids)
    table.attrs = {**how, "decimal": decimal}
    return table


def _ends_in_its_sum(values: np.ndarray) -> bool:
    """A total stands well above its terms; anything less could be chance."""
    terms, last = values[:-1], values[-1]
    if len(terms) < 5 or (abs(terms) >= abs(last) / 2).any():
        return False
    return bool(np.isclose(np.nansum(terms), last, rtol=1e-4))


def _default_target(body: pd.DataFrame) -> str:
    names = [name for name in body if fold(name) in ("label", "class", "target")]
    if len(names) != 1:
        raise InputError(f"Name the label column with --target; {choices(body)}.")
    return names[0]


def _find_all(names: Iterable[str], body: pd.DataFrame) -> list[str]:
    return [find_column(name, body) for name in ([names] if isinstance(names, str) else names)]


def _ids(text: pd.Series) -> pd.Index:
    if (wrong := (text == "") | text.duplicated()).any():
        row = wrong.idxmax()
        found = f"repeats the id {text[row]!r}" if text[row] else "has no id"
        raise InputError(f"Row {row} {found}; give each row its own, or choose no id column.")
    return pd.Index(text)
