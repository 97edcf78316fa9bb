"""Edge lists: a row for each edge and, for many graphs in a file, a `graph` column."""

import csv
import io
import warnings
from collections import defaultdict
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import networkx as nx

from gnf_jax.data.edge_cells import check_names, convert_numbers
from gnf_jax.data.edge_rows import is_number, read_records
from gnf_jax.data.listed import check_size, node_ids, settle_direction
from gnf_jax.data.losses import plain
from gnf_jax.errors import InputError

HOLDS = ("self-loops", "node names", "edge labels or attributes", "name")
_ENDS = ("source", "target")
_KEYS = ("graph", *_ENDS)


def read(path: Path) -> list[nx.Graph]:
    """Read graphs in the order of their first rows. A row without a target is an isolated node."""
    records = read_records(path)
    check_size(0, len(records), path)
    check_names(records, _ENDS, path)
    for name in {name for record in records.values() for name in record} - {*_KEYS, None}:
        convert_numbers(records, name, path)
    for name in ("graph", "label"):
        check_names(records, [name], path)
    names = node_ids(record["graph"] for record in records.values() if "graph" in record)
    groups: dict[Hashable, dict[int, dict]] = defaultdict(dict)
    for number, record in records.items():
        groups[names.get(record.get("graph", ""))][number] = record
    if None in groups and len(groups) > 1:
        raise InputError(f"{path}, row {min(groups[None])}, names no graph; fill that cell.")
    graphs = [_graph(rows, path) for rows in groups.values()]
    if None not in groups and list(groups) != list(range(len(groups))):
        for graph, key in zip(graphs, groups, strict=True):
            graph.name = str(key)
    # Gephi's tables say which they are.
    if any(record.get("Type") == "Directed" for record in records.values()):
        return list(graphs)
    return settle_direction(graphs)


def _graph(rows: dict[int, dict], path: Path) -> nx.DiGraph:
    ids = node_ids(record[end] for record in rows.values() for end in _ENDS if end in record)
    nodes: list[Any] = list(ids.values())
    graph = nx.empty_graph(
        sorted(nodes) if nodes and isinstance(nodes[0], int) else nodes, nx.DiGraph
    )
    alone: dict[int, Hashable] = {}
    for number, record in rows.items():
        ends = [ids[record[end]] for end in _ENDS if end in record]
        data = record.get(None) or {k: v for k, v in record.items() if k not in (*_KEYS, None)}
        if len(ends) == 2:
            if graph.get_edge_data(*ends, data) != data:
                raise InputError(f"{path}, row {number}, repeats an edge with other values.")
            graph.add_edges_from([(*ends, data)])
        elif data or "target" in record:
            raise InputError(f"{path}, row {number}, lacks an end of its edge; fill or remove it.")
        elif ends:
            alone[number] = ends[0]
    numbered = graph.size() and all(is_number(str(end)) for edge in graph.edges for end in edge)
    for number, node in alone.items():
        if graph.degree(node) or (numbered and not is_number(str(node))):
            raise InputError(f"{path}, row {number}, has no target; fill or remove it.")
    # A footer or a line cut short looks like a named node. Written collections have a graph column.
    if alone and not numbered and "graph" not in rows[min(alone)]:
        message = f"row {min(alone)}, has no target, so {alone[min(alone)]!r} is an isolated node"
        warnings.warn(f"{path}, {message}.", stacklevel=2)
    return graph


def render(graphs: list[nx.Graph], separator: str) -> bytes:
    """Return a table with a header. One nameless graph with nodes needs no `graph` column."""
    records: list[dict] = []
    for number, graph in enumerate(graphs):
        rows = [{**data, "source": u, "target": v} for u, v, data in graph.edges(data=True)]
        rows += [{"source": node} for node in nx.isolates(graph)]
        if len(graphs) > 1 or graph.name or not rows:
            rows = [{**row, "graph": graph.name or number} for row in rows or [{}]]
        records += [{name: plain(value) for name, value in row.items()} for row in rows]
    first = _KEYS if "graph" in records[0] else _ENDS
    names = list(dict.fromkeys([*first, *(name for record in records for name in record)]))
    for cell in (*names, *(value for record in records for value in record.values())):
        if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@")) and not is_number(cell):
            raise TypeError(f"{cell!r}, which a spreadsheet would run as a formula")
    text = io.StringIO()
    writer = csv.DictWriter(text, names, delimiter=separator, lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue().encode()
