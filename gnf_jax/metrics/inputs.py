"""Any collection of graphs as simple, undirected networkx graphs."""

import os
from typing import Any

import networkx as nx
from jraph import GraphsTuple

from gnf_jax.errors import InputError
from gnf_jax.graph import as_graph, unbatch


def as_networkx(graphs: Any, symmetrize: bool = False, name: str = "Graph") -> list[nx.Graph]:
    """Return a list of simple, undirected graphs. Those that already are so are not copied.

    Args:
        graphs: One or many networkx graphs, `GraphsTuple`s, PyG graphs or adjacency matrices.
            Only networkx graphs keep their attributes.
        symmetrize: Ignore direction, instead of refusing an edge that runs one way.
        name: What to call a graph in an error.
    """
    if isinstance(graphs, str | os.PathLike):
        raise InputError(f"Expected graphs, not the path {graphs}; use gj.read_graphs first.")
    # A PyG data set has an `edge_index` too, but no `num_nodes`.
    one = getattr(graphs, "ndim", None) == 2 or hasattr(graphs, "num_nodes")
    if one or isinstance(graphs, nx.Graph | GraphsTuple):
        graphs = [graphs]
    singles = [single for graph in graphs for single in _converted(graph)]
    return [_simple(graph, f"{name} {number}", symmetrize) for number, graph in enumerate(singles)]


def one_graph(graph: Any) -> nx.Graph:
    """Like `as_networkx`, where exactly one graph is expected."""
    graphs = as_networkx([graph])
    if len(graphs) != 1:
        raise InputError(f"Expected one graph, but got a batch of {len(graphs)}.")
    return graphs[0]


def _converted(graph: Any) -> list[nx.Graph]:
    if isinstance(graph, nx.Graph):
        return [graph]
    graphs = []
    for single in unbatch([as_graph(graph)]):
        edges = list(zip(single.senders.tolist(), single.receivers.tolist(), strict=True))
        kind = nx.DiGraph if len(set(edges)) == len(edges) else nx.MultiDiGraph
        graphs.append(nx.empty_graph(int(single.n_node[0]), kind))
        graphs[-1].add_edges_from(edges)
    return graphs


def _simple(graph: nx.Graph, name: str, symmetrize: bool) -> nx.Graph:
    if nx.number_of_selfloops(graph):
        raise InputError(f"{name} has self-loops, but must be simple; remove them.")
    if graph.is_multigraph() and any(graph.number_of_edges(*edge) > 1 for edge in graph.edges()):
        raise InputError(f"{name} has parallel edges, but must be simple; merge them.")
    one_way = graph.is_directed() and not all(graph.has_edge(v, u) for u, v in graph.edges())
    if one_way and not symmetrize:
        raise InputError(
            f"{name} is directed; to ignore direction, pass symmetrize=True or --symmetrize."
        )
    return nx.Graph(graph) if graph.is_directed() or graph.is_multigraph() else graph
