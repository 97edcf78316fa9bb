"""Labelled graphs as dense matrices, of which any part may be hidden."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int
from jraph import GraphsTuple

from gnf_jax.graph import DenseLayout
from gnf_jax.graph.layout import pairs_among

HIDDEN = -1


class Matrices(NamedTuple):
    """A batch of graphs in the slots of a `DenseLayout`.

    Attributes:
        real: Which slots hold a node.
        labels: Each node's label counted from 0, or `HIDDEN`.
        pairs: Symmetric: 0 for no edge, an edge's label counted from 1, or `HIDDEN`.
    """

    real: Bool[Array, "graphs slots"]
    labels: Int[Array, "graphs slots"]
    pairs: Int[Array, "graphs slots slots"]

    @classmethod
    def of(cls, graph: GraphsTuple, layout: DenseLayout) -> "Matrices":
        """Lay out a batch of graphs from `prepare`."""
        labels = layout.to_slots(graph.nodes["label"])
        return cls(layout.slot_mask, labels, layout.to_pairs(graph.edges + 1))

    @classmethod
    def blank(cls, real: Bool[Array, "graphs slots"]) -> "Matrices":
        """Return graphs of which only the sizes are known."""
        pairs = pairs_among(real)
        return cls(real, HIDDEN * real.astype(jnp.int32), HIDDEN * pairs.astype(jnp.int32))

    @property
    def edges(self) -> Float[Array, "graphs slots slots"]:
        return (self.pairs > 0).astype(float)

    @property
    def sizes(self) -> Float[Array, "graphs 1 1"]:
        """Each graph's node count, but at least 1."""
        return jnp.maximum(self.real.sum(1), 1).astype(float)[:, None, None]

    def merged(self) -> Int[Array, "graphs slots slots"]:
        """Return `pairs` with `labels` on the diagonal."""
        return self.pairs + jax.vmap(jnp.diag)(self.labels)

    def describe(self, node_labels: int, edge_labels: int) -> Float[Array, "graphs slots width"]:
        """Return each node's known label, and its number of known edges of each label."""
        counts = jax.nn.one_hot(self.pairs - 1, edge_labels, axis=1).sum(-1).mT
        return jnp.concatenate([jax.nn.one_hot(self.labels, node_labels), jnp.log1p(counts)], -1)


class Queries(NamedTuple):
    """Some pairs of each graph, as positions in its flattened matrix."""

    cells: Int[Array, "graphs queries"]
    slots: int

    def read(self, matrix: Array) -> Array:
        return jnp.take_along_axis(matrix.reshape(len(matrix), -1), self.cells, 1, mode="clip")

    def ends(self, h: Float[Array, "graphs slots width"]) -> list[Array]:
        """Return the rows of each pair's two nodes."""
        rows = jax.vmap(lambda h, nodes: h.at[nodes].get(mode="clip"))
        return [rows(h, nodes) for nodes in jnp.divmod(self.cells, self.slots)]
