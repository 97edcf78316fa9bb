"""Turning one column into features. What is learned is plain data, which JSON can hold."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from gnf_jax.data.values import MISSING, fold, parse_column
from gnf_jax.errors import InputError

# Has a "kind", a "treatment" in words, a number of "features", and what `encode` needs.
Treatment = dict[str, Any]

MAX_CATEGORIES, MAX_WORDS = 100, 2000
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"  # Japanese and Chinese, where each character is a word
_WORD = rf"[{_UNSPACED}]|[^\W{_UNSPACED}]{{2,}}"
_ID_NAME = re.compile(r"(?i:(.*[ _.-])?(id|uuid|key)|index|row|no\.?|#|unnamed: 0)|.*[a-z]I[dD]")
_HUGE = 1e30  # within float32
_BOOLEANS = ({"false", "true"}, {"no", "yes"})


def learn(column: pd.Series, scale: bool) -> Treatment:
    """Choose a column's treatment. Without `scale`, numbers and dates keep their size."""
    missing = int(column.isna().sum())
    if missing == len(column):
        treatment = _left_out("empty", "has no values")
    elif pd.api.types.is_datetime64_any_dtype(column):
        treatment = _learn_numbers(_numbers(column, "date"), "date", scale)
    elif _is_numeric(column):
        values = _numbers(column, "numeric")
        if _are_serial_numbers(values, str(column.name)):
            treatment = _left_out("id", "numbers the rows")
        else:
            treatment = _learn_numbers(values, "numeric", scale)
    else:
        treatment = _learn_words(column)
    return {"missing": missing, **treatment}


def encode(column: pd.Series, treatment: Treatment) -> Any:
    """Return `[rows, width]` features: a sparse matrix for categories and text, or an array."""
    if treatment["kind"] in ("numeric", "date"):
        values = _numbers(column, treatment["kind"])
        missing = np.isnan(values)
        filled = np.where(missing, treatment["fill"], values)
        scaled = (filled - treatment["shift"]) / treatment["scale"]
        scaled = scaled.clip(-_HUGE, _HUGE)
        return np.stack([scaled, missing][: treatment["features"]], axis=1)
    codes, distinct = _distinct(column)
    if treatment["kind"] == "text":
        present = _counter(treatment["words"]).transform(distinct)
        return normalize(present @ scipy.sparse.diags_array(treatment["weights"]))[codes]
    lookup = {category: place for place, category in enumerate(treatment["categories"])}
    if _is_numeric(column):  # codes such as 01, which pandas read as numbers this time
        lookup = {re.sub(r"^0+(?=\d)", "", code): place for code, place in lookup.items()} | lookup
    places = np.array([lookup.get(value, -1) for value in distinct])[codes]
    seen = places >= 0
    if not seen.any() and column.notna().any():
        warnings.warn(f"No value in column {column.name!r} was seen in training.", stacklevel=2)
    entries = np.ones(seen.sum()), places[seen], np.r_[0, seen.cumsum()]
    return scipy.sparse.csr_array(entries, (len(column), treatment["features"]))


def typed(column: pd.Series, treatment: Treatment | None = None) -> pd.Series:
    """Parse a column of text as `read_table` would, or as an earlier treatment needs."""
    expect: Any = treatment and {"numeric": "numbers", "date": "dates"}.get(treatment["kind"])
    if isinstance(column.dtype, pd.CategoricalDtype):
        if not treatment:
            return column
    elif not pd.api.types.is_string_dtype(column.dtype):
        return column
    text = column.astype("str").str.strip()
    if treatment and not expect:
        return text if treatment.get("as_typed") else text.mask(text.isin(MISSING))
    return parse_column(text, expect=expect)


def standard_scale(values: np.ndarray) -> tuple[float, float, str]:
    """Return what to subtract from a column and to divide it by, and the same in words."""
    nonzero = values[values != 0]
    if values.min() == values.max():
        return values[0], 1.0, "has one value"
    if values.min() == 0 and (values.max() == nonzero.min() or len(nonzero) < len(values) / 5):
        # Standardising would turn each rare count into a huge outlier.
        return 0.0, np.sqrt(np.mean(nonzero**2)), "scaled, keeping its zeros"
    return values.mean(), values.std(), "standardised"


def _left_out(kind: str, reason: str) -> Treatment:
    return {"kind": kind, "treatment": f"left out: {reason}", "features": 0}


def _is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iufm"


def _numbers(column: pd.Series, kind: str) -> np.ndarray:
    """Return floats, with NaN where a cell is missing. Times are counted in days."""
    if kind == "date" and column.dtype.kind == "M":
        column = column - pd.Timestamp(0, tz="UTC" if column.dt.tz else None)
    elif (kind == "date" or not _is_numeric(column)) and column.notna().any():
        raise InputError(f"Column {column.name!r} must be {kind}, as it was in training.")
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    values = column.to_numpy(float, na_value=np.nan)
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"Column {column.name!r} is infinite in the row with id "
            f"{column.index[infinite.argmax()]}; correct or blank that cell."
        )
    return values


def _are_serial_numbers(values: np.ndarray, name: str) -> bool:
    """Say whether these are whole numbers that avoid repeating, as no measurement would."""
    known = values[~np.isnan(values)]
    if 2 * len(known) <= len(values) or (known != np.round(known)).any():
        return False
    size, span = len(known), np.ptp(known) + 1
    # By chance, n draws from a span are all different with probability below exp(-n² / 2 span).
    crowded = size**2 > 14 * span or span == size >= 8
    return (
        bool(span >= size and (crowded or _ID_NAME.fullmatch(name))) and pd.Index(known).is_unique
    )


def _learn_numbers(values: np.ndarray, kind: str, scale: bool) -> Treatment:
    known = values[~np.isnan(values)]
    flagged = len(known) < len(values)
    if known.min() == known.max() and not flagged:
        return _left_out("constant", "has one value")
    shift, spread, action = standard_scale(known) if scale else (0.0, 1.0, "as given")
    return {
        "kind": kind,
        "treatment": action + "; missing cells get the mean and a flag" * flagged,
        "features": 1 + flagged,
        "fill": float(known.mean()),
        "shift": float(shift),
        "scale": float(spread),
    }


def _learn_words(column: pd.Series) -> Treatment:
    codes, distinct = _distinct(column)
    counts = pd.Series(np.bincount(codes, minlength=len(distinct)), distinct).groupby(level=0).sum()
    counts = counts[counts > 0]
    known = counts.drop("", errors="ignore")
    if len(counts) == 1:
        return _left_out("constant", "has one value")
    as_typed = isinstance(column.dtype, pd.CategoricalDtype)
    if not as_typed:
        share = len(known) / known.sum()
        words = np.mean(known.index[:: len(known) // 1000 + 1].str.count(f"[ {_UNSPACED}]")) + 1
        if words >= 3 and (share > 0.5 or len(known) > MAX_CATEGORIES):
            return _learn_text([distinct[code] for code in codes])
        if share > 0.9 and 2 * known.sum() > len(column):
            return _left_out("id", "differs in nearly every row")
    kept = sorted(counts.sort_values(ascending=False, kind="stable").index[:MAX_CATEGORIES])
    action = f"one-hot, {len(known):,} categories"
    action += f", of which the {MAX_CATEGORIES} commonest are kept" * (len(kept) < len(counts))
    return {
        "kind": "boolean" if set(known.index) in _BOOLEANS else "categorical",
        "treatment": action + "; missing is one more" * ("" in kept),
        "features": len(kept),
        "categories": kept,
        "as_typed": as_typed,
    }


def _learn_text(documents: list[str]) -> Treatment:
    counter = _counter(None)
    try:
        rows = np.asarray(counter.fit_transform(documents).sum(0)).ravel()
    except ValueError:  # scikit-learn's answer to an empty vocabulary
        return _left_out("id", "shares no words between rows")
    kept = np.sort(np.argsort(-rows, kind="stable")[:MAX_WORDS])
    return {
        "kind": "text",
        "treatment": f"TF-IDF of {len(kept):,} words",
        "features": len(kept),
        "words": counter.get_feature_names_out()[kept].tolist(),
        "weights": (np.log((1 + len(documents)) / (1 + rows[kept])) + 1).tolist(),
    }


def _counter(words: list[str] | None) -> CountVectorizer:
    return CountVectorizer(
        lowercase=False, token_pattern=_WORD, binary=True, min_df=2, vocabulary=words
    )


def _distinct(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Return each cell's place in a list of folded values, in which "" stands for missing."""
    codes, values = pd.factorize(column)
    # A column of whole numbers turns into floats when one is missing.
    folded = [
        fold(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values.tolist()
    ]
    return np.where(codes < 0, len(folded), codes), [*folded, ""]
