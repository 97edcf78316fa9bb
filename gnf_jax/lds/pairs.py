"""The pairs of nodes whose probabilities are learned."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from gnf_jax.graph import EdgeIndex, bucket_size, index_edges
from gnf_jax.graph.convert import mirrored
from gnf_jax.graph.kernels import edge_dot, take


class Pairs(NamedTuple):
    """A sparse list of pairs, beside a dense block of some rows × all nodes.

    Edge probabilities are one flat vector of slots: the list, then the block row by row. Each
    unordered pair owns at most one slot, and a slot without an owner stays at zero.

    Attributes:
        listed: The list.
        rows: The node of each of the block's rows.
        owned: Which of the block's slots have an owner.
    """

    listed: EdgeIndex
    rows: Int[Array, "rows"]
    owned: Bool[Array, "rows nodes"]

    @property
    def num_nodes(self) -> int:
        return self.owned.shape[1]

    @property
    def num_listed(self) -> int:
        return len(self.listed.senders)

    def endpoints(self, slots: Int[Array, "count"]) -> tuple[Array, Array]:
        """Return the two nodes of each slot."""
        offset = jnp.maximum(slots - self.num_listed, 0).astype(jnp.uint32)
        row, column = (x.astype(jnp.int32) for x in jnp.divmod(offset, self.num_nodes))
        in_list = slots < self.num_listed
        return (
            jnp.where(in_list, take(self.listed.senders, slots), take(self.rows, row)),
            jnp.where(in_list, take(self.listed.receivers, slots), column),
        )

    def symmetric_product(
        self, left: Float[Array, "nodes rank"], right: Float[Array, "nodes rank"]
    ) -> Float[Array, "slots"]:
        """Return each slot's entry of L Rᵀ + R Lᵀ, without forming that matrix."""
        one, other = jnp.concatenate([left, right], 1), jnp.concatenate([right, left], 1)
        block = jnp.where(self.owned, jnp.matmul(one[self.rows], other.T, precision="highest"), 0)
        return jnp.concatenate([edge_dot(self.listed, one, other), block.ravel()])

    def to_scipy(self, edge_probs: Any) -> Any:
        """Return the non-zero probabilities as a symmetric sparse matrix."""
        edge_probs = np.asarray(edge_probs)
        slots = np.flatnonzero(edge_probs)
        padded = np.resize(slots, bucket_size(len(slots), 1))  # so that few sizes are compiled
        ends = tuple(
            np.asarray(end)[: len(slots)] for end in jax.jit(Pairs.endpoints)(self, padded)
        )
        return mirrored(edge_probs[slots], ends, self.num_nodes)


def make_pairs(listed: np.ndarray, rows: np.ndarray, num_nodes: int) -> Pairs:
    """Lay out distinct pairs `[count, 2]` and distinct block rows."""
    position = np.full(num_nodes, len(rows))
    position[rows] = np.arange(len(rows))
    # A pair of two block rows belongs to the earlier row; this also leaves out the diagonal.
    owned = np.arange(len(rows))[:, None] < position
    for one, other in (listed.T, listed.T[::-1]):
        in_block = position[one] < len(rows)
        owned[position[one[in_block]], other[in_block]] = False
    index = index_edges(listed[:, 0], listed[:, 1], num_nodes, num_nodes)
    return Pairs(listed=index, rows=np.asarray(rows, np.int32), owned=owned)  # type: ignore[arg-type]
