"""`gnf-jax predict`."""

import warnings
from pathlib import Path
from typing import Literal

import tyro

from gnf_jax.cli.runs import check_new_csv, load_model


def predict(
    model: Path,
    table: Path,
    /,
    out: Path,
    id: str | None = None,
    decimal: Literal[".", ","] | None = None,
    day_first: tyro.conf.DisallowNone[bool | None] = None,
    encoding: str | None = None,
) -> None:
    """Label a new table's rows with a model from `label`, without training again.

    Example: gnf-jax predict run new_plants.csv --out labels.csv

    Args:
        model: The folder that label wrote.
        table: A CSV, TSV, xlsx or Parquet file. Columns are matched by name.
        out: A new CSV file.
        id: The column of ids. By default that of training, if present; else rows count from 0.
        decimal: The decimal mark, where the file does not settle it.
        day_first: Whether 01/02/2024 is in February, where the column does not settle it.
        encoding: The text's encoding, such as cp1250, if inspect shows the wrong letters.
    """
    from gnf_jax.data import files, results, tables
    from gnf_jax.estimators import LDSClassifier

    check_new_csv(out)
    classifier = load_model(model, LDSClassifier, "label")
    encoder = classifier.encoder_
    file = classifier.report_.get("file", {"id": classifier.ids_.name})
    rows = tables.read_new_rows(
        table,
        encoder.needs() if encoder else None,
        tables.Precedent._make(map(file.get, tables.Precedent._fields)),
        id=id,
        decimal=decimal,
        day_first=day_first,
        encoding=encoding,
    )
    if not encoder:
        warnings.warn("This model has no column names; columns are taken in order.", stacklevel=1)
    probs = classifier.predict_proba(rows if encoder else rows.to_numpy())
    with files.staged(out) as draft:
        labels = classifier.classes_[probs.argmax(1)]
        results.write_predictions(rows.index, labels, probs.max(1), draft)
    print(f"Wrote the labels of {len(rows):,} rows to {out}.")
