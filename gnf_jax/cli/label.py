"""`gnf-jax label`."""

from pathlib import Path
from typing import Any, Literal

from gnf_jax.cli.runs import publishing, resumable
from gnf_jax.errors import InputError


def label(
    data: str,
    /,
    out: Path,
    preset: Literal["paper"] = "paper",
    seed: int = 0,
    labels_per_class: int = 15,
    max_steps: int = 5000,
    resume: bool = False,
) -> None:
    """Learn a graph for a data set, and label every row.

    Example: gnf-jax label cora --preset paper --out run

    Args:
        data: cora, citeseer, pubmed, wine, cancer or digits.
        out: A new folder for predictions.csv, edges.csv, metrics.json and the model.
        preset: The method's settings.
        seed: Decides all randomness.
        labels_per_class: How many labels to reveal, in a set without a standard split.
        max_steps: The most outer steps to take.
        resume: Continue an interrupted run.
    """
    from gnf_jax.data import datasets
    from gnf_jax.estimators import LDSClassifier
    from gnf_jax.estimators.common import check_count, check_seed

    check_seed(seed)
    check_count("--labels-per-class", labels_per_class)
    with resumable(out, resume) as checkpoints:
        rows = datasets.load(data)
        test = rows.test_rows(labels_per_class, seed)
        if not len(test):
            raise InputError(f"{labels_per_class} labels per class leave no rows to label.")
        model = LDSClassifier(preset, max_steps=max_steps, random_state=seed, verbose=True)
        visible = rows.visible_labels(test)
        model.fit(
            rows.features, visible, rows.graph, validation=rows.valid, checkpoints=checkpoints
        )
        accuracy = float((model.transduction_ == rows.labels)[test].mean())
        metrics = {"test_accuracy": accuracy, "test_rows": len(test), "seed": seed, **model.report_}
        with publishing(out, model, metrics) as draft:
            _write_tables(model, draft)
    print(f"Test accuracy {accuracy:.1%} on {len(test):,} rows. Results are in {out}.")


def _write_tables(model: Any, folder: Path) -> None:
    import pandas as pd
    import scipy.sparse

    predictions = {"label": model.transduction_, "confidence": model.label_distributions_.max(1)}
    pd.DataFrame(predictions).to_csv(folder / "predictions.csv", index_label="id")
    upper = scipy.sparse.triu(model.graph_, format="csr").tocoo()
    edges = {"source": upper.row, "target": upper.col, "probability": upper.data}
    pd.DataFrame(edges).to_csv(folder / "edges.csv", index=False)
