"""Building the kernels' tables, and a sparse matrix on top of them."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from gnf_jax.graph.kernels import EdgeIndex, Rows, edge_sum, pick


def index_edges(senders: Any, receivers: Any, num_senders: int, num_receivers: int) -> EdgeIndex:
    """Index an edge list, with NumPy for NumPy arrays and otherwise with JAX.

    An absent edge, such as padding, is written `(num_senders, num_receivers)`.
    """
    senders, receivers = senders.astype(np.int32), receivers.astype(np.int32)
    return EdgeIndex(
        senders=senders,
        receivers=receivers,
        by_sender=_compress(senders, receivers, num_senders),
        by_receiver=_compress(receivers, senders, num_receivers),
    )


def index_pairs(
    first: Int[Array, "pairs"], second: Int[Array, "pairs"], num_nodes: int
) -> tuple[EdgeIndex, Int[Array, "edges"]]:
    """Index undirected pairs with one sort; also return the pair behind each edge.

    Both edges of a pair must get the same weight: the matrix is taken to be its own transpose.
    """
    # The barrier stops XLA from computing the endpoints again inside each gather.
    senders, receivers = jax.lax.optimization_barrier(
        (jnp.concatenate([first, second]), jnp.concatenate([second, first]))
    )
    order, receivers, starts = _sort(receivers.astype(jnp.int32), num_nodes)
    rows = Rows(starts=starts, columns=pick(senders.astype(jnp.int32), order), order=order[:0])
    index = EdgeIndex(senders=rows.columns, receivers=receivers, by_sender=rows, by_receiver=rows)
    return index, jnp.where(order < len(first), order, order - len(first))


def _compress(rows: Any, columns: Any, num_rows: int) -> Rows:
    order, _, starts = _sort(rows, num_rows)
    return Rows(starts=starts, columns=columns[order], order=order)


def _sort(rows: Any, num_rows: int) -> tuple[Any, ...]:
    """Return the stable sorting order, the sorted rows, and where each row starts."""
    xp = rows.__array_namespace__()
    position_bits = len(rows).bit_length()
    if num_rows.bit_length() + position_bits <= 32:
        # XLA sorts one array of integers five times faster than keys with values.
        positions = xp.arange(len(rows), dtype=np.uint32)
        packed = xp.sort((rows.astype(np.uint32) << position_bits) | positions)
        order, rows = packed & (2**position_bits - 1), (packed >> position_bits).astype(np.int32)
    else:
        order = xp.argsort(rows, stable=True)
        rows = rows[order]
    starts = xp.searchsorted(rows, xp.arange(num_rows + 1, dtype=np.int32))
    return order.astype(np.int32), rows, starts.astype(np.int32)


class SparseMatrix(NamedTuple):
    """A sparse matrix that works under every JAX transformation: `matrix @ dense`.

    Use it for bag-of-words node features. Rows are the index's receivers.
    """

    edges: EdgeIndex
    values: Float[Array, "entries"]

    @classmethod
    def from_scipy(cls, matrix: Any) -> "SparseMatrix":
        entries = matrix.tocoo()
        index = index_edges(entries.col, entries.row, entries.shape[1], entries.shape[0])
        return cls(index, entries.data.astype(jax.dtypes.canonicalize_dtype(float)))

    @property
    def shape(self) -> tuple[int, int]:
        return self.edges.num_receivers, self.edges.reversed.num_receivers

    def __matmul__(self, dense: Float[Array, "columns width"]) -> Float[Array, "rows width"]:
        if dense.shape[0] != self.shape[1]:
            raise ValueError(f"Cannot multiply shapes {self.shape} and {dense.shape}.")
        return edge_sum(self.edges, self.values, dense)
