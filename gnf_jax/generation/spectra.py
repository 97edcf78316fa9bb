"""A graph's smoothest modes, which give the encoder a rough position for each node."""

import numpy as np
from jraph import GraphsTuple

NUM_MODES = 24
NUM_DRAWS = 4


def prepare(graph: GraphsTuple, rng: np.random.Generator) -> GraphsTuple:
    """Return a simple undirected graph in the form that `GraphVAE` takes.

    `nodes`, `edges` and `globals` hold its nodes' labels, its edges' labels and its class, as
    integers from 0. None means that there is only one label, or that the class is unknown.
    """
    size = int(graph.n_node[0])
    adjacency = np.zeros((size, size))
    adjacency[graph.senders, graph.receivers] = 1

    def codes(values: object, count: int, default: int) -> np.ndarray:
        return np.full(count, default if values is None else values, np.int32)

    return graph._replace(
        nodes={"label": codes(graph.nodes, size, 0), "modes": draw_modes(adjacency, rng)},
        edges=codes(graph.edges, len(graph.senders), 0),
        globals=codes(graph.globals, 1, -1),
    )


def draw_modes(adjacency: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw orthonormal eigenvectors of the normalised Laplacian: `[nodes, draws, modes]`.

    They are the lowest after the trivial one, with self-loops added; a small graph ends in zeros.
    Each draw takes a uniformly random basis of every eigenspace. Random signs would not do:
    eigenvalues often repeat, and the basis that LAPACK returns depends on the order of the nodes.
    """
    size, root = len(adjacency), np.sqrt(adjacency.sum(1) + 1)
    trivial = np.outer(root, root) / max(root @ root, 1)
    # The Laplacian less the identity, with the trivial mode lifted above all others.
    values, vectors = np.linalg.eigh(
        3 * trivial - (adjacency + np.eye(size)) / np.outer(root, root)
    )
    count = min(NUM_MODES, max(size - 1, 0))
    same_space = np.abs(values[:, None] - values[:count]) < 1e-8
    basis, triangle = np.linalg.qr(same_space * rng.normal(size=(NUM_DRAWS, size, count)))
    basis *= np.sign(np.diagonal(triangle, axis1=1, axis2=2))[:, None]
    drawn = np.zeros((size, NUM_DRAWS, NUM_MODES), np.float32)
    drawn[..., :count] = (vectors @ basis).swapaxes(0, 1)
    return drawn
