"""Joining a user's graph to the rows of a table."""

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from jraph import GraphsTuple

from gnf_jax.errors import InputError
from gnf_jax.graph import as_graph


def join_graph(graph: Any, features: Any, ids: pd.Index | None) -> GraphsTuple:
    """Return the graph over the rows. A networkx node is the row whose id it is, or spells.

    A file cannot say whether its 7 is a number or text, so either finds the other.
    """
    if not isinstance(graph, nx.Graph):
        return as_graph(graph, nodes=features, ids=None if ids is None else list(ids))
    names = range(features.shape[0]) if ids is None else ids.tolist()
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
