"""`gnf-jax inspect`."""

import dataclasses
from pathlib import Path
from typing import Any

from gnf_jax.cli.tables import DEFAULTS, Table, TableOptions, summarize

_TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet"}


def inspect(file: Path, /, table: Table = DEFAULTS, graph: bool = False) -> None:
    """Show how a table or a graph file would be read. Nothing is trained or written.

    Example: gnf-jax inspect plants.csv --target species

    Args:
        file: A table, a graph file, or a folder of graphs.
        graph: Read a table as an edge list.
    """
    from gnf_jax.data.contents import suffix_of

    if not graph and (suffix_of(file) in _TABLE_SUFFIXES or table != DEFAULTS):
        _show_table(file, table)
    else:
        _show_graphs(file)


def _show_table(path: Path, options: TableOptions) -> None:
    import pandas as pd

    from gnf_jax.data.tables import read_labelled_table, read_table
    from gnf_jax.estimators.columns import ColumnEncoder
    from gnf_jax.estimators.labelling.labels import encode_labels

    settings = dataclasses.asdict(options)
    target, unlabeled = settings.pop("target"), settings.pop("unlabeled")
    if target is None:
        table = read_table(path, **settings)
    else:
        table, labels = read_labelled_table(path, target, unlabeled, **settings)
        classes, codes = encode_labels(labels, unlabeled=None)
    columns = ColumnEncoder.fit(table).describe()

    print(", ".join(f"{key.replace('_', ' ')} {value!r}" for key, value in table.attrs.items()))
    print(summarize(table, columns))
    rows = [
        (
            name,
            column["kind"],
            column["missing"],
            _examples(table[name].dropna().unique(), 3),
            column["treatment"],
        )
        for name, column in columns.items()
    ]
    _print_rows([("column", "kind", "missing", "examples", "treatment"), *rows])
    if options.id is not None:
        print(f"Ids: {_examples(table.index, 3)}")
    if target is not None:
        counts = pd.Series(classes[codes[codes >= 0]]).value_counts()
        listed = _examples([f"{name} ({count:,})" for name, count in counts.items()], 10)
        print(f"{counts.sum():,} rows are labelled, in {len(classes):,} classes: {listed}")


def _show_graphs(path: Path) -> None:
    import networkx as nx

    from gnf_jax.data import read_graphs

    graphs = read_graphs(path)
    directed = sum(graph.is_directed() for graph in graphs)
    print(f"{len(graphs):,} graph{'s' * (len(graphs) != 1)}, {directed:,} directed.")
    measures = {
        "nodes": len,
        "edges": nx.number_of_edges,
        "self-loops": nx.number_of_selfloops,
        "repeated edges": lambda graph: graph.number_of_edges() - len(set(graph.edges())),
        "isolated nodes": nx.number_of_isolates,
    }
    counts = {name: list(map(measure, graphs)) for name, measure in measures.items()}
    rows = [(name, *(f"{fn(each):,}" for fn in (sum, min, max))) for name, each in counts.items()]
    _print_rows([("", "total", "fewest", "most"), *rows])
    print(f"Node ids: {_examples(list(graphs[0]), 5)}")
    attributes = {
        "Node": (data for graph in graphs for _, data in graph.nodes(data=True)),
        "Edge": (data for graph in graphs for *_, data in graph.edges(data=True)),
        "Graph": (graph.graph for graph in graphs),
    }
    for owner, records in attributes.items():
        if names := sorted({str(name) for record in records for name in record}):
            print(f"{owner} attributes: {_examples(names, 20)}")


def _examples(values: Any, count: int) -> str:
    texts = (" ".join(str(value).removesuffix(" 00:00:00").split()) for value in values[:count])
    shown = [text if len(text) <= 24 else text[:21] + "..." for text in texts]
    return ", ".join(shown + ["..."] * (len(values) > count))


def _print_rows(rows: list[tuple[Any, ...]]) -> None:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, map(str, row), widths)).rstrip())
