"""Joining a user's graph to the rows of a table."""

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse
from jraph import GraphsTuple

from gnf_jax.errors import InputError
from gnf_jax.graph import as_graph, undirected_pairs
from gnf_jax.graph.convert import mirrored


def join_graph(graph: Any, size: int, ids: pd.Index | None) -> GraphsTuple:
    """Return the graph over the rows. A networkx node is the row whose id it is, or spells.

    A file cannot say whether its 7 is a number or text, so either finds the other.
    """
    features = np.zeros((size, 1), np.float32)  # they tell `as_graph` how many nodes there are
    if not isinstance(graph, nx.Graph):
        return as_graph(graph, nodes=features, ids=None if ids is None else list(ids))
    names = range(size) if ids is None else ids.tolist()
    rows = {name: row for row, name in enumerate(names)}
    if len(rows) < len(names):
        raise InputError("The table's ids must be unique, but some are repeated.")
    spelled = {str(name): row for name, row in rows.items()}
    places = {node: rows.get(node, spelled.get(str(node))) for node in graph}
    if unknown := [node for node, row in places.items() if row is None]:
        raise InputError(
            f"The graph's node {unknown[0]!r} matches no row's id ({len(unknown):,} of "
            f"{len(graph):,} nodes do not); the ids run from {names[0]!r} to {names[-1]!r}. "
            "Correct the edges, or choose the id column with --id (in Python, the index)."
        )
    ends = np.array([(places[u], places[v]) for u, v in graph.edges()], int).reshape(-1, 2)
    return as_graph(tuple(ends.T), nodes=features)


def symmetric(graph: GraphsTuple) -> scipy.sparse.csr_array:
    """Return the 0/1 matrix of a graph, without direction, repeats, self-loops or weights."""
    pairs, size = undirected_pairs(graph), int(graph.n_node.sum())
    return mirrored(np.ones(len(pairs), np.float32), pairs.T, size)
