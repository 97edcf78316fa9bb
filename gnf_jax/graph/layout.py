"""Layouts: which entries of a `GraphsTuple` are real, and how to pass messages over them.

The padding contract: real graphs, nodes and edges come first, and the masks say where they end.
No operation lets a padding entry reach a real one, whatever it holds, NaN included.
"""

from typing import Literal

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Bool, Float, Int
from jraph import GraphsTuple

from gnf_jax.errors import InputError
from gnf_jax.graph import kernels
from gnf_jax.graph.kernels import EdgeIndex, take


def _masked(mask: Array, values: Array) -> Array:
    return jnp.where(mask.reshape(-1, *[1] * (values.ndim - 1)), values, 0)


class Layout(struct.PyTreeNode):
    """What layers are written against. Messages travel from sender to receiver.

    Attributes:
        node_mask: True for real nodes.
        graph_mask: True for real graphs.
        node_graph: Each node's graph; past the end for padding.
        senders: Each edge's sender; past the end for padding.
        receivers: Each edge's receiver, likewise.
        padded: False if everything is real, which saves masking the nodes.
    """

    node_mask: Bool[Array, "nodes"]
    graph_mask: Bool[Array, "graphs"]
    node_graph: Int[Array, "nodes"]
    senders: Int[Array, "edges"] | None
    receivers: Int[Array, "edges"] | None
    padded: bool = struct.field(pytree_node=False)

    @property
    def num_nodes(self) -> int:
        return self.node_mask.shape[-1]

    @property
    def edge_list(self) -> tuple[Int[Array, "edges"], Int[Array, "edges"]]:
        if self.senders is None or self.receivers is None:
            raise ValueError("This layout has only an adjacency matrix, so no per-edge values.")
        return self.senders, self.receivers

    @property
    def edge_mask(self) -> Bool[Array, "edges"]:
        return self.edge_list[0] < self.num_nodes

    def mask_nodes(self, h: Float[Array, "nodes ..."]) -> Float[Array, "nodes ..."]:
        """Set padding nodes to zero."""
        return _masked(self.node_mask, h) if self.padded else jnp.asarray(h)

    def mask_edges(self, values: Float[Array, "edges ..."]) -> Float[Array, "edges ..."]:
        """Set padding edges to zero."""
        return _masked(self.edge_mask, values)

    def mask_graphs(self, values: Float[Array, "graphs ..."]) -> Float[Array, "graphs ..."]:
        """Set padding graphs to zero."""
        return _masked(self.graph_mask, values)

    def aggregate(
        self, h: Float[Array, "nodes width"], weights: Float[Array, "edges"] | None = None
    ) -> Float[Array, "nodes width"]:
        """Give each node the (weighted) sum of its senders' rows."""
        raise NotImplementedError

    def attend(
        self,
        queries: Float[Array, "nodes heads depth"],
        keys: Float[Array, "nodes heads depth"],
        values: Float[Array, "nodes heads width"],
    ) -> Float[Array, "nodes heads width"]:
        """Average each node's senders' values by softmax(query · key); zero without senders."""
        raise NotImplementedError

    def degrees(self, weights: Float[Array, "edges"] | None = None) -> Float[Array, "nodes"]:
        """Return the number, or the total weight, of the edges that each node receives."""
        return self.aggregate(jnp.ones((self.num_nodes, 1)), weights)[:, 0]

    def average(
        self, h: Float[Array, "nodes width"], weights: Float[Array, "edges"] | None = None
    ) -> Float[Array, "nodes width"]:
        """Give each node the (weighted) mean of its senders' rows; zero without senders."""
        return self.aggregate(h, weights) * _reciprocal(self.degrees(weights), h)[:, None]

    def endpoints(
        self, at_senders: Float[Array, "nodes ..."], at_receivers: Float[Array, "nodes ..."]
    ) -> tuple[Float[Array, "edges ..."], Float[Array, "edges ..."]]:
        """Give each edge a row from its sender and a row from its receiver."""
        senders, receivers = self.edge_list
        return take(at_senders, senders), take(at_receivers, receivers)

    def collect(self, messages: Float[Array, "edges ..."]) -> Float[Array, "nodes ..."]:
        """Sum per-edge messages at their receivers."""
        return _segment_sum(messages, self.edge_list[1], self.num_nodes)

    def pool(
        self, h: Float[Array, "nodes ..."], reduction: Literal["sum", "mean"] = "sum"
    ) -> Float[Array, "graphs ..."]:
        """Reduce each graph's real nodes. Empty graphs and padding graphs get zero."""
        if reduction not in ("sum", "mean"):
            raise InputError(f"reduction must be 'sum' or 'mean'; got {reduction!r}.")
        total = _segment_sum(h, self.node_graph, len(self.graph_mask))
        if reduction == "sum":
            return total
        return (total.T / jnp.maximum(self.pool(jnp.ones(self.num_nodes, h.dtype)), 1)).T

    def broadcast(self, values: Float[Array, "graphs ..."]) -> Float[Array, "nodes ..."]:
        """Give each node its graph's row."""
        return take(values, self.node_graph)


def _reciprocal(degrees: Array, like: Array) -> Array:
    return (1 / jnp.where(degrees > 0, degrees, 1)).astype(jnp.result_type(like, float))


def _segment_sum(values: Array, segments: Array, count: int) -> Array:
    wide = values.astype(jnp.result_type(values, jnp.float32))
    return jax.ops.segment_sum(wide, segments, count)


class SparseLayout(Layout):
    """Messages along an edge list: the fast kernels with an `index`, else `segment_sum`."""

    index: EdgeIndex | None = None

    def aggregate(self, h: Array, weights: Array | None = None) -> Array:
        weights = self.edge_mask if weights is None else self.mask_edges(weights)
        if self.index is None:
            return kernels.plain_edge_sum(*self.edge_list, self.num_nodes, weights, h)
        return kernels.edge_sum(self.index, weights, h)

    def average(self, h: Array, weights: Array | None = None) -> Array:
        # Scaling the edges saves a pass over the features.
        shares = take(_reciprocal(self.degrees(weights), h), self.edge_list[1])
        return self.aggregate(h, shares if weights is None else shares * self.mask_edges(weights))

    def degrees(self, weights: Array | None = None) -> Array:
        if weights is None and self.index is not None:
            return jnp.diff(self.index.by_receiver.starts).astype(float)
        return super().degrees(weights)

    def attend(self, queries: Array, keys: Array, values: Array) -> Array:
        receivers = self.edge_list[1]
        scores = jax.vmap(self._dot, in_axes=1, out_axes=1)(queries, keys)
        largest = jax.ops.segment_max(jax.lax.stop_gradient(scores), receivers, self.num_nodes)
        weights = jnp.exp(scores - take(largest, receivers))
        # The largest weight is 1, so only a node without senders has a smaller total.
        total = self.collect(weights)
        total = jnp.where(total > 0, total, 1)
        return jax.vmap(self.aggregate, in_axes=1, out_axes=1)(values, weights) / total[..., None]

    def _dot(self, queries: Array, keys: Array) -> Array:
        if self.index is None:
            return kernels.plain_edge_dot(*self.edge_list, queries, keys)
        return kernels.edge_dot(self.index, queries, keys)


class DenseLayout(Layout):
    """Messages by batched matrix products, for small or complete graphs.

    Nodes stay in Jraph's flat order, and move to `[graphs, slots]` only to exchange messages.

    Attributes:
        adjacency: How many edges each slot (row) receives from each slot (column).
        slot_node: The node in each slot; past the end for an empty slot.
        node_slot: Each node's slot within its graph.
    """

    adjacency: Float[Array, "graphs slots slots"]
    slot_node: Int[Array, "graphs slots"]
    node_slot: Int[Array, "nodes"]

    @property
    def slot_mask(self) -> Bool[Array, "graphs slots"]:
        """True for each slot that holds a real node."""
        return self.slot_node < self.num_nodes

    @property
    def pair_mask(self) -> Bool[Array, "graphs slots slots"]:
        """True for each ordered pair of two different real nodes."""
        return pairs_among(self.slot_mask)

    def with_adjacency(self, adjacency: Array) -> "DenseLayout":
        """Connect the same nodes differently."""
        adjacency = adjacency.astype(self.adjacency.dtype)
        return self.replace(adjacency=adjacency, senders=None, receivers=None)

    def complete(self) -> "DenseLayout":
        """Connect every pair of nodes within each graph."""
        return self.with_adjacency(self.pair_mask)

    def to_slots(self, h: Float[Array, "nodes ..."]) -> Float[Array, "graphs slots ..."]:
        return take(h, self.slot_node)

    def from_slots(self, h: Float[Array, "graphs slots ..."]) -> Float[Array, "nodes ..."]:
        return take(h.reshape(-1, *h.shape[2:]), self.node_graph * h.shape[1] + self.node_slot)

    def to_pairs(self, values: Float[Array, "edges"]) -> Float[Array, "graphs slots slots"]:
        """Sum per-edge values into matrices laid out like `adjacency`."""
        sender_slot, receiver_slot = self.endpoints(self.node_slot, self.node_slot)
        cells = take(self.node_graph, self.edge_list[1]), receiver_slot, sender_slot
        return jnp.zeros(self.adjacency.shape, values.dtype).at[cells].add(self.mask_edges(values))

    def aggregate(self, h: Array, weights: Array | None = None) -> Array:
        h = h.astype(jnp.result_type(h, float))
        adjacency = self.adjacency if weights is None else self.to_pairs(weights.astype(h.dtype))
        return self.from_slots(adjacency.astype(h.dtype) @ self.to_slots(h))

    def attend(self, queries: Array, keys: Array, values: Array) -> Array:
        queries, keys, values = (self.to_slots(h).swapaxes(1, 2) for h in (queries, keys, values))
        wide = jnp.result_type(queries, jnp.float32)
        counts = self.adjacency[:, None].astype(wide)
        scores = jnp.matmul(queries, keys.mT, preferred_element_type=wide)
        scores = jnp.where(counts > 0, scores, jnp.finfo(wide).min)
        weights = counts * jnp.exp(scores - jax.lax.stop_gradient(scores).max(-1, keepdims=True))
        total = weights.sum(-1, keepdims=True)
        mixed = jnp.matmul(weights.astype(values.dtype), values, preferred_element_type=wide)
        return self.from_slots((mixed / jnp.where(total > 0, total, 1)).swapaxes(1, 2))


def plain_layout(graph: GraphsTuple, *, padded: bool = False) -> SparseLayout:
    """Return the layout that needs no preparation, and so can be made under `jit`.

    Args:
        graph: Any graph with node features.
        padded: Whether it came from `jraph.pad_with_graphs`. Otherwise everything is real.
    """
    num_graphs = len(graph.n_node)
    num_nodes = num_rows(graph.nodes)
    real_graphs = count_real_graphs(graph) if padded else num_graphs
    node_graph = jnp.repeat(jnp.arange(num_graphs), graph.n_node, total_repeat_length=num_nodes)
    node_mask = node_graph < real_graphs
    edge_mask = take(node_mask, graph.senders)
    return SparseLayout(
        node_mask=node_mask,
        graph_mask=jnp.arange(num_graphs) < real_graphs,
        node_graph=jnp.where(node_mask, node_graph, num_graphs),
        senders=jnp.where(edge_mask, graph.senders, num_nodes),
        receivers=jnp.where(edge_mask, graph.receivers, num_nodes),
        padded=padded,
    )


def count_real_graphs(graph: GraphsTuple) -> Array:
    """Count the graphs before Jraph's padding: one graph with nodes, then only empty ones."""
    return len(graph.n_node) - 1 - (graph.n_node[::-1] > 0).argmax()


def num_rows(features: object) -> int:
    """Return the leading dimension of an array, a `SparseMatrix` or a pytree of them."""
    return jax.tree.leaves(features, is_leaf=lambda x: hasattr(x, "shape"))[0].shape[0]


def pairs_among(real: Bool[Array, "graphs slots"]) -> Bool[Array, "graphs slots slots"]:
    """Mark each ordered pair of two different real slots."""
    return real[:, :, None] & real[:, None, :] & ~jnp.eye(real.shape[1], dtype=bool)
