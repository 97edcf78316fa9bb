"""`ColumnEncoder`: a DataFrame of any columns, as the features that LDS trains on."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from gnf_jax.data.header import check_names, find_column
from gnf_jax.data.values import fold
from gnf_jax.errors import InputError
from gnf_jax.estimators.treatments import Treatment, encode, learn, typed

MAX_FEATURE_CELLS = 2**29


@dataclasses.dataclass(frozen=True)
class ColumnEncoder:
    """Each column's treatment, by name.

    Example:
        >>> table = pd.DataFrame({"size": [1.0, 3.0] * 2, "colour": ["red", "blue"] * 2})
        >>> encoder, features = ColumnEncoder.fit_transform(table)
        >>> encoder.transform(pd.DataFrame({"Colour": ["RED", "green"], "size": ["3", None]}))
        array([[0., 1., 1.],
               [0., 0., 0.]], dtype=float32)
    """

    treatments: dict[str, Treatment]

    @classmethod
    def fit(cls, table: pd.DataFrame, scale: bool = True) -> "ColumnEncoder":
        """Choose a treatment for each column. Without `scale`, numbers keep their size."""
        return cls({name: learn(typed(column), scale) for name, column in _named(table).items()})

    @classmethod
    def fit_transform(cls, table: pd.DataFrame, scale: bool = True) -> tuple["ColumnEncoder", Any]:
        """Return the encoder and the table's features, parsing any text only once."""
        columns = {name: typed(column) for name, column in _named(table).items()}
        self = cls({name: learn(column, scale) for name, column in columns.items()})
        return self, self._encode(columns, len(table))

    def transform(self, table: pd.DataFrame) -> Any:
        """Return new rows' features: an array, or a sparse matrix if there is free text.

        Columns are matched by name, in any order or letter case, and others are ignored. An
        unseen category or word sets no feature. An array must have the same columns in order.
        """
        if not isinstance(table, pd.DataFrame):
            if np.shape(table)[1:] != (len(self.treatments),):
                raise InputError(
                    f"Pass a DataFrame, or rows of the {len(self.treatments)} columns in training; "
                    f"got shape {np.shape(table)}."
                )
            table = table.toarray() if scipy.sparse.issparse(table) else table
            table = pd.DataFrame(table, columns=list(self.treatments)).infer_objects()
        if not len(table):
            raise InputError("The table has no rows.")
        table = _named(table)
        columns = {
            name: typed(table[find_column(name, table)], treatment)
            for name, treatment in self._used().items()
        }
        return self._encode(columns, len(table))

    def describe(self) -> dict[str, dict[str, Any]]:
        """Return each column's kind, its treatment in words, and its missing cells and features."""
        return {
            name: {key: treatment[key] for key in ("kind", "treatment", "missing", "features")}
            for name, treatment in self.treatments.items()
        }

    def needs(self) -> dict[str, list[str] | None]:
        """Return the columns that new rows must have: with any categories if they hold words."""
        return {
            name: t.get("categories", []) if t["kind"] in ("categorical", "text") else None
            for name, t in self._used().items()
        }

    def _used(self) -> dict[str, Treatment]:
        """Return the columns that give features, sorted so that a file's order changes nothing."""
        names = sorted(self.treatments, key=lambda name: (fold(name), name))
        return {name: self.treatments[name] for name in names if self.treatments[name]["features"]}

    def _encode(self, columns: dict[str, pd.Series], size: int) -> Any:
        used = self._used()
        if not used:
            raise InputError("No column describes the rows: each is an id, constant or empty.")
        blocks = (encode(columns[name], treatment) for name, treatment in used.items())
        if any(treatment["kind"] == "text" for treatment in used.values()):
            return scipy.sparse.hstack(list(map(scipy.sparse.csr_array, blocks)), "csr", np.float32)
        edges = np.cumsum([0, *(treatment["features"] for treatment in used.values())])
        if size * edges[-1] > MAX_FEATURE_CELLS:
            raise InputError(
                f"{size:,} rows × {edges[-1]:,} features exceed the limit of "
                f"{MAX_FEATURE_CELLS:,}; leave out some rows or columns."
            )
        features = np.empty((size, edges[-1]), np.float32, order="F")
        for start, end, block in zip(edges, edges[1:], blocks, strict=False):
            features[:, start:end] = block.toarray("F") if scipy.sparse.issparse(block) else block
        return features


def _named(table: pd.DataFrame) -> pd.DataFrame:
    table = table.set_axis([str(name).strip() for name in table.columns], axis=1)
    table.attrs = {}  # pandas copies them at every step
    check_names(table.columns)
    return table
