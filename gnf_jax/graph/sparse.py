"""Building the kernels' tables, and a sparse matrix on top of them."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from gnf_jax.graph.kernels import EdgeIndex, Rows, edge_sum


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
) -> EdgeIndex:
    """Index undirected pairs with one sort. Weigh them by `jnp.tile(pair_weights, 2)`.

    The matrix is its own transpose, so both tables are the same.
    """
    senders = jnp.concatenate([first, second]).astype(jnp.int32)
    receivers = jnp.concatenate([second, first]).astype(jnp.int32)
    rows = _compress(receivers, senders, num_nodes)
    return EdgeIndex(senders=senders, receivers=receivers, by_sender=rows, by_receiver=rows)


def _compress(rows: Any, columns: Any, num_rows: int) -> Rows:
    xp = rows.__array_namespace__()
    position_bits = len(rows).bit_length()
    if num_rows.bit_length() + position_bits <= 32:
        # XLA sorts one array of integers five times faster than keys with values.
        packed = (rows.astype(np.uint32) << position_bits) | xp.arange(len(rows), dtype=np.uint32)
        order = xp.sort(packed) & (2**position_bits - 1)
    else:
        order = xp.argsort(rows, stable=True)
    order = order.astype(np.int32)
    starts = xp.searchsorted(rows[order], xp.arange(num_rows + 1, dtype=np.int32))
    return Rows(starts=starts.astype(np.int32), columns=columns[order], order=order)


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
