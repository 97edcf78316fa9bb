"""Exact nearest neighbours, a block of rows at a time."""

import functools
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from jraph import GraphsTuple

from gnf_jax.errors import InputError
from gnf_jax.graph.convert import as_graph

Metric = Literal["cosine", "euclidean"]

_CELLS_PER_BLOCK = 2**22
# Blocks within one call share their buffers; getting fresh ones costs more than filling them.
_BLOCKS_PER_CALL = 32
_GROUP = 32


def knn(features: Any, k: int, metric: Metric = "euclidean") -> np.ndarray:
    """Return each row's `k` nearest other rows, nearest first. No N×N array is made.

    Args:
        features: A dense or SciPy sparse matrix.
        k: How many neighbours; fewer than the number of rows.
        metric: The distance. Under "cosine", a row of zeros is equally far from all rows.

    Example:
        >>> knn([[0.0], [1.0], [5.0]], k=1).ravel()
        array([1, 0, 1], dtype=int32)
    """
    if metric not in ("cosine", "euclidean"):
        raise InputError(f"metric must be 'cosine' or 'euclidean'; got {metric!r}.")
    sparse = hasattr(features, "tocsr")
    points: Any = features.tocsr().astype(float) if sparse else np.asarray(features, float)
    size = points.shape[0]
    if points.ndim != 2 or not 0 < k < size:
        raise InputError(f"Cannot find {k} neighbours in features of shape {points.shape}.")
    if not np.isfinite(points.data if sparse else points).all():
        raise InputError("The features hold NaN or infinity; fill or remove those values.")
    if metric == "euclidean" and not sparse:
        points = points - points.mean(0)  # far from the origin, float32 would lose the distances
    squares = np.asarray((points.multiply(points) if sparse else points**2).sum(1)).ravel()
    # Within one row, x · y * scale(y) - offset(y) ranks the rows y as the distance does.
    scale = 1 / np.sqrt(np.where(squares > 0, squares, 1)) if metric == "cosine" else np.ones(size)
    offset = squares / 2 if metric == "euclidean" else np.zeros(size)

    columns = points.T.tocsr() if sparse else jnp.asarray(points.T)
    scale, offset = jax.device_put((scale, offset))
    block = min(max(_CELLS_PER_BLOCK // size, 1), size)
    blocks = 1 if sparse else min(_BLOCKS_PER_CALL, -(-size // block))
    neighbours = np.empty((size, k), np.int32)
    for start in range(0, size, blocks * block):
        rows = np.arange(start, start + blocks * block) % size  # the last wraps, to keep one shape
        if sparse:
            neighbours[rows] = _nearest((points[rows] @ columns).toarray(), scale, offset, rows, k)
        else:
            neighbours[rows] = _search(columns, scale, offset, rows.reshape(blocks, block), k)
    return neighbours


def knn_graph(features: Any, k: int, metric: Metric = "euclidean") -> GraphsTuple:
    """Return the graph in which each row receives an edge from its `k` nearest other rows."""
    neighbours = knn(features, k, metric)
    return as_graph((neighbours.ravel(), np.repeat(np.arange(len(neighbours)), k)), nodes=features)


@functools.partial(jax.jit, static_argnames="k")
def _nearest(
    products: Float[Array, "block rows"], scale: Array, offset: Array, rows: Array, k: int
) -> Int[Array, "block k"]:
    itself = rows[:, None] == jnp.arange(len(scale))
    scores = jnp.where(itself, -jnp.inf, products * scale - offset)
    # The best k lie in the k groups with the best maxima, and a maximum is far cheaper than top_k.
    padded = jnp.pad(scores, ((0, 0), (0, -len(scale) % _GROUP)), constant_values=-jnp.inf)
    grouped = padded.reshape(len(rows), _GROUP, -1)
    count = grouped.shape[2]
    maxima = functools.reduce(jnp.maximum, jnp.unstack(grouped, axis=1))
    groups = jax.lax.top_k(maxima, min(k, count))[1]
    members = (count * jnp.arange(_GROUP)[:, None] + groups[:, None]).reshape(len(rows), -1)
    best = jax.lax.top_k(jnp.take_along_axis(padded, members, 1), k)[1]
    return jnp.take_along_axis(members, best, 1)


@functools.partial(jax.jit, static_argnames="k")
def _search(columns: Array, scale: Array, offset: Array, rows: Array, k: int) -> Array:
    def block(rows: Array) -> Array:
        products = jnp.matmul(columns[:, rows].T, columns, precision="highest")
        return _nearest(products, scale, offset, rows, k)

    return jax.lax.map(block, rows).reshape(-1, k)
