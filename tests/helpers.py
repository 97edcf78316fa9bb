import jax
import numpy as np

import gnf_jax as gj


def random_graph(seed, size=6, width=4, edges=None, edge_width=None, context=None):
    """A directed graph that may have repeated edges and self-loops; its last node is isolated."""
    rng = np.random.default_rng(seed)
    count = (2 * size if size > 1 else 0) if edges is None else edges
    ends = rng.integers(max(size - 1, 1), size=(2, count))
    values = (
        None
        if edge_width is None
        else rng.uniform(0.5, 2, (count, edge_width) if edge_width else count)
    )
    return gj.as_graph(
        tuple(ends),
        nodes=rng.normal(size=(size, width)),
        edges=values,
        context=None if context is None else rng.normal(size=context),
    )


def randomize(params, seed=0, scale=0.3):
    """Move every parameter off its start, where flows are the identity and pass any test."""
    rng = np.random.default_rng(seed)

    def move(x):
        noise = scale * rng.normal(size=x.shape) / np.sqrt(x.shape[-2] if x.ndim > 1 else 1)
        return jax.numpy.asarray(np.asarray(x) + noise)

    return jax.tree.map(move, params)


def assert_close(actual, expected, tolerance=1e-9):
    assert jax.tree.structure(actual) == jax.tree.structure(expected)
    for a, b in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(a, b, rtol=tolerance, atol=tolerance, equal_nan=False)


def dense_adjacency(graph, weights=1.0):
    """Rows receive, columns send."""
    matrix = np.zeros((graph.n_node.sum(),) * 2)
    np.add.at(matrix, (graph.receivers, graph.senders), weights)
    return matrix
