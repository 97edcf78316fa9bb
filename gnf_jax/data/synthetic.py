"""Generated data, for trying things out without any files."""

import networkx as nx
import numpy as np
import scipy.spatial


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
        graphs.append(_from_upper(edges))
    return graphs


def ego_graphs(count: int, seed: int = 0) -> list[nx.Graph]:
    """Return a node with its neighbours, 4 to 18 nodes in all, as in Ego-small.

    That set is cut from Citeseer; these are cut from a Holme-Kim network, which has hubs and
    triangles too.
    """
    network = nx.powerlaw_cluster_graph(max(3000, 4 * count), 2, 0.5, seed)
    centres = [node for node, degree in network.degree if 3 <= degree <= 17]
    chosen = np.random.default_rng(seed).choice(centres, count, replace=False)
    return [_numbered(network.subgraph([centre, *network[centre]])) for centre in chosen.tolist()]


def grid_graphs(count: int, seed: int = 0) -> list[nx.Graph]:
    """Return rectangular grids with 10 to 19 nodes on each side."""
    sides = np.random.default_rng(seed).integers(10, 20, (count, 2))
    return [_numbered(nx.grid_2d_graph(*pair)) for pair in sides.tolist()]


def sbm_graphs(count: int, seed: int = 0) -> list[nx.Graph]:
    """Return stochastic block models of 2 to 5 blocks, each of 20 to 40 nodes.

    A pair is an edge with probability 0.3 within a block, and 0.005 between blocks.
    """
    rng = np.random.default_rng(seed)
    graphs = []
    for blocks in rng.integers(2, 6, count):
        block = np.repeat(np.arange(blocks), rng.integers(20, 41, blocks))
        probability = np.where(block[:, None] == block, 0.3, 0.005)
        graphs.append(_from_upper(rng.random(probability.shape) < probability))
    return graphs


def planar_graphs(count: int, seed: int = 0, size: int = 64) -> list[nx.Graph]:
    """Return Delaunay triangulations of `size` uniform points in a square."""
    graphs = []
    for points in np.random.default_rng(seed).random((count, size, 2)):
        corners = scipy.spatial.Delaunay(points).simplices
        edges = np.zeros((size, size), bool)
        edges[corners[:, :, None], corners[:, None, :]] = True
        graphs.append(_from_upper(edges))
    return graphs


def _from_upper(edges: np.ndarray) -> nx.Graph:
    return nx.from_numpy_array(np.triu(edges, 1), edge_attr=None)


def _numbered(graph: nx.Graph) -> nx.Graph:
    return nx.convert_node_labels_to_integers(graph, ordering="sorted")
