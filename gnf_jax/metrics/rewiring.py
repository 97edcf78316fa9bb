"""Random graphs with given degrees."""

from typing import Any

import networkx as nx
import numpy as np

from gnf_jax.metrics.inputs import one_graph

_TRIES_PER_EDGE = 10


def rewire(graph: Any, seed: int | np.random.Generator = 0) -> nx.Graph:
    """Return a copy with its edges shuffled, in which every node keeps its degree.

    Pairs of edges swap ends unless that makes a loop or a parallel edge, so a graph that its
    degrees determine, such as a star, comes back as it was. Attributes stay with their nodes and
    travel with their edges.
    """
    graph, rng = one_graph(graph), np.random.default_rng(seed)
    edges = list(graph.edges)
    neighbours = {node: set(graph[node]) for node in graph}
    tries = rng.integers([len(edges), len(edges), 2], size=(_TRIES_PER_EDGE * len(edges), 3))
    for first, second, flip in tries.tolist():
        (a, b), (c, d) = edges[first], edges[second][:: -1 if flip else 1]
        if len({a, b, c, d}) == 4 and d not in neighbours[a] and b not in neighbours[c]:
            edges[first], edges[second] = (a, d), (c, b)
            for node, old, new in ((a, b, d), (b, a, c), (c, d, b), (d, c, a)):
                neighbours[node].remove(old)
                neighbours[node].add(new)
    rewired = nx.create_empty_copy(graph)
    rewired.add_edges_from(
        (*ends, data) for ends, (*_, data) in zip(edges, graph.edges(data=True), strict=True)
    )
    return rewired
