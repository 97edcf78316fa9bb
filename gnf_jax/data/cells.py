"""A table file's cells as text, whatever its format, encoding or separator."""

import datetime
import io
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import python_calamine

from gnf_jax.data.contents import damaged, decode, read_bytes
from gnf_jax.data.delimited import split_table
from gnf_jax.errors import InputError

MAX_PARQUET_CELLS = 2**28


def read_cells(
    path: str | Path, encoding: str | None = None, code_page: str | None = None
) -> pd.DataFrame:
    """Return every cell of a CSV, TSV, workbook or Parquet file, gzipped or not, as stripped text.

    No row is taken as a header, and a Parquet file's column names are its first row. Empty rows
    are dropped, and short ones filled with "". The index is each row's number as a spreadsheet
    shows it, and `attrs` says how the file was read. The last two arguments are `decode`'s.
    """
    data = read_bytes(path)
    if data.startswith(b"PAR1\x15"):
        cells = _from_parquet(data, path)
    elif data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        cells = _from_workbook(data, path)
    else:
        text, encoding = decode(data, path, encoding, code_page)
        cells = split_table(text, path)
        cells.attrs["encoding"] = encoding
    how, cells.attrs = cells.attrs, {}  # pandas would copy them at every step
    cells = pd.DataFrame({place: cells[name].str.strip() for place, name in enumerate(cells)})
    cells.index += 1
    if not (filled := (cells != "").any(axis=1)).all():
        cells = cells[filled]
    if cells.empty:
        raise InputError(f"{path} is empty; export it again.")
    cells.attrs = how
    return cells


def _from_workbook(data: bytes, path: str | Path) -> pd.DataFrame:
    try:
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [
            book.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in book.sheets_metadata
            if sheet.visible == python_calamine.SheetVisibleEnum.Visible
        ]
    except python_calamine.CalamineError as error:
        raise InputError(f"{path} is not a readable workbook ({error}); save it again.") from None
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        return pd.DataFrame()
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)  # not a cover or notes
    if len(sheets) > 1:
        message = f"{path} has {len(sheets)} sheets; reading only the largest, {sheet.name!r}."
        warnings.warn(message, stacklevel=3)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    cells = pd.DataFrame([[_as_typed(cell) for cell in row] for row in rows], dtype="str")
    cells.attrs = {"format": "workbook", "sheet": sheet.name}
    return cells


def _as_typed(cell: Any) -> str:
    if isinstance(cell, python_calamine.CellError):
        return cell.value
    if isinstance(cell, float):  # a workbook stores 7 as 7.0
        return repr(cell).removesuffix(".0")
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)


def _from_parquet(data: bytes, path: str | Path) -> pd.DataFrame:
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        if file.metadata.num_rows * file.metadata.num_columns > MAX_PARQUET_CELLS:
            raise InputError(f"{path} has over {MAX_PARQUET_CELLS:,} cells; use a part of it.")
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise damaged(path, error) from None
    columns = {}
    for place, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        try:
            text = column.cast(pa.string()).fill_null("")
        except pa.ArrowException:
            raise InputError(
                f"{path}: column {name!r} holds {column.type}; give each value its own column."
            ) from None
        columns[place] = pd.Series(pa.chunked_array([[name], *text.chunks]), dtype="str")
    cells = pd.DataFrame(columns)
    cells.attrs = {"format": "Parquet"}
    return cells
