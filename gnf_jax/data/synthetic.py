"""Generated data, for trying things out without any files."""

import networkx as nx
import numpy as np


def community_graphs(count: int, seed: int = 0) -> list[nx.Graph]:
    """Return graphs of two equal communities of 6 to 10 nodes, joined by one or two edges.

    Each pair within a community is an edge with probability 0.8.
    """
    rng = np.random.default_rng(seed)
    graphs = []
    for half in rng.integers(6, 11, count):
        side = np.arange(2 * half) // half
        edges = (side[:, None] == side) & (rng.random((2 * half, 2 * half)) < 0.8)
        bridges = rng.integers(half, size=(2, rng.integers(1, 3)))
        edges[bridges[0], half + bridges[1]] = True
        graphs.append(nx.from_numpy_array(np.triu(edges, 1), edge_attr=None))
    return graphs
