"""Reading a user's labels, and dividing them into parts."""

import numbers
import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.utils import column_or_1d

from gnf_jax.data.numerals import parse_numbers
from gnf_jax.data.values import fold
from gnf_jax.errors import InputError
from gnf_jax.graph.validation import node_indices


def known_labels(y: Any, unlabeled: Any = "auto") -> pd.Series:
    """Return the labels that are there, by row number.

    Missing or masked values and blank text are unlabelled, and so is `unlabeled`, by default -1.
    """
    values = np.asarray(y, object)
    if np.ma.isMaskedArray(y):
        values = np.where(np.ma.getmaskarray(y), None, values)  # type: ignore[call-overload]
    try:
        values = column_or_1d(values, warn=True)
    except ValueError as error:
        raise InputError(f"Give one label per row: {error}") from None
    known = pd.Series(values, dtype=object).dropna()
    # Dates, intervals and the like become text, which a saved model can hold.
    plain = [v if isinstance(v, numbers.Real | np.bool_) else str(v).strip() for v in known]
    known = pd.Series(plain, known.index, dtype=object)[lambda labels: labels != ""]
    if isinstance(unlabeled, str) and unlabeled == "auto":
        from_file = "header_row" in getattr(y, "attrs", {})  # as `read_table` leaves it
        if set(known) == {-1, 1} or (from_file and known.isin([-1, "-1"]).any()):
            raise InputError(
                "In these labels -1 could be a class or mean unlabelled. If it is a class, pass "
                "unlabeled=None and mark unlabelled rows with NaN; otherwise pass unlabeled=-1."
            )
        unlabeled = -1
    # In an array of text, NumPy spells out any number or NaN.
    spelled = [] if unlabeled is None else [str(unlabeled), f"{unlabeled}.0"]
    return known[~known.isin([unlabeled, *spelled, "nan"])]


def check_alignment(X: Any, y: Any) -> None:
    """Refuse labels that could be meant by position or by index, where the two disagree."""
    if isinstance(X, pd.DataFrame) and isinstance(y, pd.Series | pd.DataFrame):
        same_ids = len(X) == len(y) and X.index.is_unique and X.index.isin(y.index).all()
        if same_ids and not X.index.equals(y.index):
            raise InputError(
                "X and y have the same index in different orders. Pass y.loc[X.index] to match "
                "them by index, or y.to_numpy() to match them by position."
            )


def encode_labels(y: Any, unlabeled: Any = "auto") -> tuple[np.ndarray, np.ndarray]:
    """Return the classes, and each row's position among them or -1.

    Text that differs only in case or spaces is one class, spelled the commonest way.
    """
    known, size = known_labels(y, unlabeled), len(np.asarray(y, object))
    if any(isinstance(value, str) for value in known):
        known = _one_spelling(known.map(str))
    classes, codes = np.unique(np.array(known.tolist()), return_inverse=True)
    if _are_continuous(classes) and not isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        raise InputError(
            "The labels are continuous (fractions or infinite); LDS needs classes. If these are "
            "classes, name them with words."
        )
    if len(classes) < 2:
        raise InputError(
            f"At least two classes need labels; found {'one class' if len(classes) else 'none'}. "
            "Label a few rows of each."
        )
    if len(classes) > max(size / 2, 20):
        raise InputError(
            f"{size:,} rows have {len(classes):,} different labels; choose a column of "
            "classes, not of ids or measurements."
        )
    encoded = np.full(size, -1)
    encoded[known.index] = codes
    return classes, encoded


def same_label(one: Any, other: Any) -> bool:
    return bool(one == other) or _key(one) == _key(other)


def _are_continuous(classes: np.ndarray) -> bool:
    if classes.dtype.kind != "f":
        classes = parse_numbers(pa.array(list(map(str, classes)), pa.string()), ".")
    whole = np.isfinite(classes) & (classes == classes.round())
    return not (whole.all() or np.isnan(classes).any())


def _key(label: Any) -> str:
    return re.sub(r"^(-?\d+)\.0$", r"\1", fold(label))


def _one_spelling(labels: pd.Series) -> pd.Series:
    counts = labels.value_counts().sort_index()
    commonest: dict[str, str] = {}
    spellings = {
        typed: commonest.setdefault(_key(typed), typed)
        for typed in counts.sort_values(ascending=False, kind="stable").index
    }
    if merged := sorted((typed, kept) for typed, kept in spellings.items() if typed != kept):
        examples = ", ".join(f"{typed!r} as {kept!r}" for typed, kept in merged[:5])
        warnings.warn(f"Spellings of one label are one class: read {examples}.", stacklevel=4)
    return labels.map(spellings)


def labelled_rows(rows: Any, labels: np.ndarray) -> np.ndarray:
    """Check that the validation rows exist and have labels."""
    rows = node_indices(rows, len(labels), "validation")
    if (labels[rows] < 0).any():
        raise InputError(f"Validation row {rows[labels[rows] < 0][0]} has no label.")
    return rows


def spare_rows(labels: np.ndarray) -> np.ndarray:
    """Return the labelled rows that can be held out: those that are not their class's only one."""
    rows = np.flatnonzero(labels >= 0)
    return rows[np.bincount(labels[rows])[labels[rows]] > 1]


def deal(
    rows: np.ndarray, labels: np.ndarray, parts: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Divide rows into shuffled, stratified parts of nearly equal size."""
    rows = rng.permutation(rows)
    rows = rows[np.argsort(labels[rows], kind="stable")]
    return [np.sort(rows[part::parts]) for part in range(parts)]


def check_divisible(labels: np.ndarray) -> None:
    """Refuse labels that are too few for `split_labels` to divide in three."""
    known = labels[labels >= 0]
    if len(known) < len(np.unique(known)) + 2:
        raise InputError("LDS needs one label per class and at least two more; label more rows.")


def split_labels(
    labels: np.ndarray, validation: np.ndarray | None, rng: np.random.Generator
) -> list[np.ndarray]:
    """Return the inner, outer and stopping rows.

    Given validation rows, those are halved into the last two. Otherwise each gets about a third,
    and every class has an inner row.
    """
    labelled = np.flatnonzero(labels >= 0)
    if validation is not None:
        validation = validation[labels[validation] >= 0]  # the verdict hides some
        return [np.setdiff1d(labelled, validation), *deal(validation, labels, 2, rng)]
    check_divisible(labels)
    shuffled = rng.permutation(labelled)
    rest = np.delete(shuffled, np.unique(labels[shuffled], return_index=True)[1])
    outer, stopping, _ = deal(rest, labels, 3, rng)
    return [np.setdiff1d(labelled, np.r_[outer, stopping]), outer, stopping]
