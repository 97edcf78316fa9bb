"""`gnf-jax label`."""

import dataclasses
import functools
from pathlib import Path
from typing import Any, Literal, NamedTuple

from gnf_jax.cli.runs import publish, resumable
from gnf_jax.cli.tables import DEFAULTS, Table, TableOptions, summarize
from gnf_jax.errors import InputError


class _Outcome(NamedTuple):
    metrics: dict[str, Any]
    summary: str


def label(
    data: str,
    /,
    out: Path,
    table: Table = DEFAULTS,
    edges: Path | None = None,
    preset: Literal["default", "paper"] = "default",
    model: Literal["gcn", "appnp", "grevnet"] | None = None,
    learn_graph: bool = True,
    verdict: Literal["auto", "yes", "no"] = "auto",
    seed: int = 0,
    labels_per_class: int = 15,
    max_steps: int = 5000,
    resume: bool = False,
) -> None:
    """Learn a graph between a table's rows, and label those whose label is blank.

    Example: gnf-jax label plants.csv --target species --id tag --out run

    Args:
        data: A CSV, TSV, xlsx or Parquet file, or cora, citeseer, pubmed, wine, cancer or digits.
        out: A new folder for predictions.csv, edges.csv, metrics.json, report.html and the model.
        edges: A graph file of known links between the rows' ids.
        preset: The default, or the method as published.
        model: The network that the paper's preset trains; gcn by default.
        learn_graph: Learn the graph, instead of keeping the one it starts from.
        verdict: Score separate fits on hidden labels; auto does so for the default preset.
        seed: Decides all randomness.
        labels_per_class: How many labels to reveal, in a named set without a standard split.
        max_steps: The most outer steps to take.
        resume: Continue an interrupted run.
    """
    from gnf_jax.data.results import write_edges, write_predictions
    from gnf_jax.estimators import LDSClassifier
    from gnf_jax.estimators.common import check_count, check_seed

    check_seed(seed)
    check_count("--labels-per-class", labels_per_class)
    classifier = LDSClassifier(
        preset,
        model=model,
        learn_graph=learn_graph,
        verdict={"auto": None, "yes": True, "no": False}[verdict],
        max_steps=max_steps,
        random_state=seed,
        verbose=True,
    )
    is_name = data.replace("-", "_").isidentifier() and not Path(data).is_file()
    with resumable(out, resume) as checkpoints:
        if not is_name:
            outcome = _fit_file(classifier, data, table, edges, checkpoints)
        elif table != DEFAULTS or edges:
            raise InputError(f"There is no file {data}; --edges and table options need one.")
        else:
            outcome = _fit_named(classifier, data, labels_per_class, checkpoints)
        labels, confidence = classifier.transduction_, classifier.label_distributions_.max(1)
        publish(
            out,
            classifier,
            {**outcome.metrics, "seed": seed, "preset": preset, **classifier.report_},
            classifier.to_html(),
            predictions=functools.partial(write_predictions, classifier.ids_, labels, confidence),
            edges=functools.partial(write_edges, classifier.ids_, classifier.graph_),
        )
    if judged := classifier.report_["verdict"]:
        print(judged["summary"])
    else:
        print(f"There is no verdict. {classifier.report_['no_verdict']}")
    print(f"{outcome.summary} Results are in {out}; start with {out / 'report.html'}.")


def _fit_named(model: Any, name: str, labels_per_class: int, checkpoints: Path) -> _Outcome:
    from gnf_jax.data import datasets

    rows = datasets.load(name)
    test = rows.test_rows(labels_per_class, model.random_state)
    if not len(test):
        raise InputError(f"{labels_per_class} labels per class leave no rows to label.")
    visible = rows.visible_labels(test)
    model.fit(rows.features, visible, rows.graph, validation=rows.valid, checkpoints=checkpoints)
    accuracy = float((model.transduction_ == rows.labels)[test].mean())
    return _Outcome(
        metrics={"test_accuracy": accuracy, "test_rows": len(test)},
        summary=f"Test accuracy {accuracy:.1%} on {len(test):,} rows.",
    )


def _fit_file(
    model: Any, path: str, options: TableOptions, edges: Path | None, checkpoints: Path
) -> _Outcome:
    from gnf_jax.data.tables import read_labelled_table
    from gnf_jax.estimators.columns import ColumnEncoder

    table, labels = read_labelled_table(path, **dataclasses.asdict(options))
    columns = ColumnEncoder.fit(table).describe()
    graph = None if edges is None else _one_graph(edges)
    if graph is not None and options.id is None:
        _refuse_rival_ids(table, columns)
    print(summarize(table, columns), flush=True)
    blank = int(labels.isna().sum())
    if not blank:
        print(
            "Every row has a label and will keep it, so the model serves only `predict`. "
            "Blank the labels to be predicted, or name their marker with --unlabeled.",
            flush=True,
        )
    model.set_params(unlabeled=None).fit(table, labels, graph, checkpoints=checkpoints)
    found = {**table.attrs, "target": labels.name, "stated_encoding": options.encoding}
    model.report_["file"] = {**dataclasses.asdict(options), **found}  # `predict`'s precedent
    return _Outcome(
        metrics={"rows": len(table), "unlabelled_rows": blank},
        summary=f"Labelled {blank:,} rows from the other {len(table) - blank:,}.",
    )


def _one_graph(path: Path) -> Any:
    from gnf_jax.data import read_graphs

    graphs = read_graphs(path)
    if len(graphs) != 1:
        raise InputError(f"{path} holds {len(graphs):,} graphs; --edges needs a file with one.")
    return graphs[0]


def _refuse_rival_ids(table: Any, columns: dict[str, Any]) -> None:
    """Edges that mean a column's ids could join the wrong rows if read as row numbers."""
    for name, column in columns.items():
        if column["kind"] == "id" and table[name].tolist() != table.index.tolist():
            raise InputError(
                f"The edges could refer to column {name!r} or to row numbers from 0; "
                f"pass --id {name!r} for the first, or --ignore {name!r} for the second."
            )
