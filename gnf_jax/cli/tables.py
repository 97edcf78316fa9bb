"""The options that say how a table file is read."""

import collections
import dataclasses
from typing import Annotated, Any, Literal

import tyro


@dataclasses.dataclass(frozen=True)
class TableOptions:
    """How to read a table.

    Attributes:
        target: The label column. By default the one called label, class or target.
        id: The column of ids. By default rows are numbered from 0.
        unlabeled: What marks an unlabelled row, beside a blank. By default ?, NA and the like.
        categorical: Columns to treat as categories, whatever they look like.
        ignore: Columns to leave out.
        decimal: The decimal mark, where the file does not settle it.
        day_first: Whether 01/02/2024 is in February, where the column does not settle it.
        encoding: The text's encoding, such as cp1250, if inspect shows the wrong letters.
    """

    target: str | None = None
    id: str | None = None
    unlabeled: str | None = None
    categorical: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    encoding: str | None = None


# "None" on the command line is a label or a column's name, not Python's None.
Table = Annotated[TableOptions, tyro.conf.arg(name=""), tyro.conf.DisallowNone]
DEFAULTS = TableOptions()


def summarize(table: Any, columns: dict[str, Any]) -> str:
    """Say in one line how many rows and which kinds of column were read, and what is left out."""
    unused = [name for name, column in columns.items() if not column["features"]]
    kinds = collections.Counter(columns[name]["kind"] for name in columns.keys() - unused)
    counts = ", ".join(f"{count:,} {kind}" for kind, count in sorted(kinds.items()))
    names = ", ".join(f"{name!r} ({columns[name]['kind']})" for name in unused[:10])
    left_out = f" Left out: {names}{' and more' * (len(unused) > 10)}." * bool(unused)
    return f"Read {len(table):,} rows. Columns: {counts}.{left_out}"
