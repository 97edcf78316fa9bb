"""Reading a user's collection of graphs for the generator."""

from typing import Any

import numpy as np
from jraph import GraphsTuple

from gnf_jax.errors import InputError
from gnf_jax.graph import as_graph, unbatch, undirected_pairs

MAX_NODES = 1000


def simple_graphs(graphs: Any, symmetrize: bool) -> list[GraphsTuple]:
    """Return the bare structure of each graph, refusing what a simple graph cannot express."""
    one = hasattr(graphs, "is_multigraph") or getattr(graphs, "ndim", None) == 2
    # A PyG data set has an `edge_index` too, but no `num_nodes`.
    if one or isinstance(graphs, GraphsTuple) or hasattr(graphs, "num_nodes"):
        graphs = [graphs]
    singles = unbatch([as_graph(graph) for graph in graphs])
    return [_simple(graph, number, symmetrize) for number, graph in enumerate(singles)]


def _simple(graph: GraphsTuple, number: int, symmetrize: bool) -> GraphsTuple:
    size = int(graph.n_node[0])
    if size > MAX_NODES:
        raise InputError(f"Graph {number} has {size:,} nodes; the limit is {MAX_NODES:,}.")
    if (graph.senders == graph.receivers).any():
        raise InputError(f"Graph {number} has self-loops, which cannot be generated; remove them.")
    pairs = undirected_pairs(graph).astype(np.int32)
    distinct = len(np.unique(graph.senders * size + graph.receivers))
    if distinct < len(graph.senders):
        raise InputError(
            f"Graph {number} has parallel edges, which cannot be generated; merge them."
        )
    if distinct < 2 * len(pairs) and not symmetrize:
        raise InputError(f"Graph {number} is directed; pass symmetrize=True to ignore direction.")
    senders, receivers = np.concatenate([pairs, pairs[:, ::-1]]).T
    return graph._replace(
        nodes=None,
        edges=None,
        globals=None,
        senders=senders,
        receivers=receivers,
        n_edge=np.array([len(senders)], np.int32),
    )
