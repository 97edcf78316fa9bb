"""Any collection of graphs as simple, undirected networkx graphs."""

import os
from collections.abc import Callable
from typing import Any

import jax
import networkx as nx
import numpy as np
from jraph import GraphsTuple

from gnf_jax.errors import InputError
from gnf_jax.graph import as_graph, unbatch


def as_networkx(
    graphs: Any, symmetrize: bool = False, name: str = "Graph", max_nodes: float = np.inf
) -> list[nx.Graph]:
    """Return a list of simple, undirected graphs. Those that already are so are not copied.

    networkx graphs keep all their attributes. Of the others' arrays, those that hold categories in
    every graph become the integer attribute `label`; features and weights are left out:

    - of nodes, a one-hot `x` or `nodes`, or a single column of whole numbers;
    - of edges, a one-hot `edge_attr` or `edges`;
    - of the graph, as its class, one number of an integer dtype in `y` or `globals`.

    Args:
        graphs: One or many networkx graphs, `GraphsTuple`s, PyG graphs or adjacency matrices.
        symmetrize: Ignore direction, instead of refusing an edge that runs one way.
        name: What to call a graph in an error.
        max_nodes: Refuse a graph with more.
    """
    if isinstance(graphs, str | os.PathLike):
        raise InputError(f"Expected graphs, not the path {graphs}; use gj.read_graphs first.")
    # A PyG data set has an `edge_index` too, but no `num_nodes`.
    one = getattr(graphs, "ndim", None) == 2 or hasattr(graphs, "num_nodes")
    if one or isinstance(graphs, nx.Graph | GraphsTuple):
        graphs = [graphs]
    singles = [single for graph in graphs for single in _singles(graph)]
    converted = iter(_converted([graph for graph in singles if isinstance(graph, GraphsTuple)]))
    singles = [next(converted) if isinstance(graph, GraphsTuple) else graph for graph in singles]
    for number, graph in enumerate(singles):
        if len(graph) > max_nodes:
            size = f"{name} {number} has {len(graph):,} nodes"
            raise InputError(f"{size}; the limit is {max_nodes:,}.")
    return [_simple(graph, f"{name} {number}", symmetrize) for number, graph in enumerate(singles)]


def one_graph(graph: Any) -> nx.Graph:
    """Like `as_networkx`, where exactly one graph is expected."""
    graphs = as_networkx([graph])
    if len(graphs) != 1:
        raise InputError(f"Expected one graph, but got a batch of {len(graphs)}.")
    return graphs[0]


def _singles(graph: Any) -> list[Any]:
    if isinstance(graph, nx.Graph):
        return [graph]
    singles = unbatch([as_graph(graph)])
    if (y := getattr(graph, "y", None)) is not None and hasattr(graph, "edge_index"):
        y = y.detach().cpu().numpy() if hasattr(y, "detach") else y
        return [singles[0]._replace(globals=np.asarray(y))]
    return singles


def _converted(singles: list[GraphsTuple]) -> list[nx.Graph]:
    def labels(name: str, *label_fns: Callable[[np.ndarray], Any]) -> list[list[dict]]:
        """Try each reading on all graphs at once: one graph's features can be whole by chance."""
        fields = [getattr(single, name) for single in singles]
        for label_fn in label_fns:
            found: list = [
                label_fn(np.asarray(field)) if _filled(field) else [] for field in fields
            ]
            if all(values is not None for values in found):
                return [[{"label": int(value)} for value in values] for values in found]
        return [[] for _ in singles]

    parts = labels("nodes", _one_hot, _whole), labels("edges", _one_hot), labels("globals", _class)
    graphs = []
    for single, node_data, edge_data, graph_data in zip(singles, *parts, strict=True):
        edges = list(zip(single.senders.tolist(), single.receivers.tolist(), strict=True))
        kind = nx.DiGraph if len(set(edges)) == len(edges) else nx.MultiDiGraph
        graph = nx.empty_graph(int(single.n_node[0]), kind)
        graph.add_nodes_from(enumerate(node_data))
        graph.add_edges_from(
            [(*ends, data) for ends, data in zip(edges, edge_data, strict=False)] or edges
        )
        graph.graph.update(*graph_data)
        graphs.append(graph)
    return graphs


def _filled(values: Any) -> bool:
    return isinstance(values, np.ndarray | jax.Array) and values.size > 0


def _one_hot(rows: np.ndarray) -> np.ndarray | None:
    if rows.ndim != 2 or rows.shape[1] < 2:
        return None
    return rows.argmax(1) if np.isin(rows, (0, 1)).all() and (rows.sum(1) == 1).all() else None


def _whole(rows: np.ndarray) -> np.ndarray | None:
    # From 2**24 on, every float32 is whole.
    whole = rows.size == len(rows) and ((rows % 1 == 0) & (abs(rows) < 2**24)).all()
    return rows.ravel() if whole else None


def _class(values: np.ndarray) -> np.ndarray | None:
    return values.ravel() if values.size == 1 and values.dtype.kind in "iu" else None


def _simple(graph: nx.Graph, name: str, symmetrize: bool) -> nx.Graph:
    if nx.number_of_selfloops(graph):
        raise InputError(f"{name} has self-loops, but must be simple; remove them.")
    if graph.is_multigraph() and any(graph.number_of_edges(*edge) > 1 for edge in graph.edges()):
        raise InputError(f"{name} has parallel edges, but must be simple; merge them.")
    if graph.is_directed() and not symmetrize:
        label = {(u, v): value for u, v, value in graph.edges(data="label")}
        for u, v in label:
            if (v, u) not in label or label[v, u] != label[u, v]:
                cause = "has another label backwards" if (v, u) in label else "runs one way"
                raise InputError(
                    f"{name} is directed, as its edge {u!r}, {v!r} {cause}; "
                    "to ignore direction, pass symmetrize=True or --symmetrize."
                )
    return nx.Graph(graph) if graph.is_directed() or graph.is_multigraph() else graph
