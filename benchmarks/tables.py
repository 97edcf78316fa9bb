"""`read_table` and `ColumnEncoder`, against `pandas.read_csv` and a `ColumnTransformer`."""

import functools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import gnf_jax as gj
from benchmarks.timing import Cases, Row, race
from gnf_jax.estimators.columns import ColumnEncoder

ROWS = 100_000
# Each case's columns by kind, and how its file is written. pandas is told all of this.
CASES: dict[str, tuple[dict[str, int], dict[str, str]]] = {
    "floats": ({"float": 16}, {}),
    "integers": ({"integer": 16}, {}),
    "mixed": ({"float": 4, "integer": 4, "category": 6, "date": 1}, {}),
    "free text": ({"float": 4, "category": 2, "text": 1}, {}),
    "decimal commas": (
        {"float": 8, "category": 6},
        {"sep": ";", "decimal": ",", "encoding": "cp1252"},
    ),
}


def against_pandas() -> Cases:
    for name, (kinds, dialect) in CASES.items():
        yield name, functools.partial(_measure, kinds, dialect)


def _measure(kinds: dict[str, int], dialect: dict[str, Any]) -> Row:
    rng = np.random.default_rng(0)
    names = {kind: [f"{kind} {i}" for i in range(count)] for kind, count in kinds.items()}
    table = pd.DataFrame({name: _column(kind, rng) for kind in names for name in names[kind]})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        table.to_csv(path, index=False, **dialect)
        contenders = {
            "ours": lambda: ColumnEncoder.fit_transform(gj.read_table(path))[1],
            "pandas": lambda: _plain(path, names, dialect),
        }
        widths = {f"{name}_features": fn().shape[1] for name, fn in contenders.items()}
        times = race(contenders)
    seconds = {f"{name}_seconds": value for name, value in times.items()}
    return {**seconds, "ratio": times["ours"] / times["pandas"], **widths}


def _column(kind: str, rng: np.random.Generator) -> Any:
    if kind == "float":
        return np.where(rng.random(ROWS) < 0.02, np.nan, rng.normal(50, 20, ROWS).round(6))
    if kind == "integer":
        return rng.integers(100, size=ROWS)
    if kind == "category":
        return rng.choice([f"Région {i}" for i in range(12)], ROWS)
    if kind == "date":
        return np.datetime64("2015-01-01") + rng.integers(3650, size=ROWS)
    return [" ".join(f"word{i}" for i in row) for row in rng.zipf(1.3, (ROWS, 12)) % 5000]


def _plain(path: Path, names: dict[str, list[str]], dialect: dict[str, Any]) -> Any:
    dates = names.get("date", [])
    table = pd.read_csv(path, parse_dates=dates, **dialect)
    table[dates] = table[dates].astype("int64")
    numeric = names.get("float", []) + names.get("integer", []) + dates
    steps = [
        ("numeric", make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), numeric),
        ("category", OneHotEncoder(handle_unknown="ignore"), names.get("category", [])),
        *((name, TfidfVectorizer(max_features=2000), name) for name in names.get("text", [])),
    ]
    return ColumnTransformer(steps).fit_transform(table)
