"""The contract that every invertible layer follows."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float
from jraph import GraphsTuple

from gnf_jax.errors import InputError
from gnf_jax.graph import Layout, plain_layout

# Node features travel as two halves, so that couplings need not cut and join them at each step.
Halves = tuple[Float[Array, "nodes first"], Float[Array, "nodes second"]]
Transformed = tuple[Halves, Float[Array, "nodes"]]


def split(nodes: Float[Array, "nodes width"]) -> Halves:
    """Cut features in two; of an odd width, the second half gets more."""
    return nodes[:, : nodes.shape[1] // 2], nodes[:, nodes.shape[1] // 2 :]


def join(halves: Halves) -> Float[Array, "nodes width"]:
    return jnp.concatenate(halves, axis=1)


class Bijection(nn.Module):
    """An invertible map of a graph's node features, given its structure, edges and globals.

    A subclass implements `transform`, and `calibrated` if it has statistics to set.
    """

    def transform(
        self, halves: Halves, graph: GraphsTuple, layout: Layout, inverse: bool
    ) -> Transformed:
        """Return the new halves, and each node's share of log|det| in that direction."""
        raise NotImplementedError

    def calibrated(self, halves: Halves, graph: GraphsTuple, layout: Layout) -> dict:
        """Return this module's parameters, with any statistics set from the real nodes."""
        return self.variables.get("params", {})  # type: ignore[return-value]

    def forward_and_log_det(
        self, graph: GraphsTuple, layout: Layout | None = None
    ) -> tuple[GraphsTuple, Float[Array, "graphs"]]:
        """Map data towards noise. Padding nodes and padding graphs come out as zero."""
        return self._map(graph, layout, inverse=False)

    def inverse_and_log_det(
        self, graph: GraphsTuple, layout: Layout | None = None
    ) -> tuple[GraphsTuple, Float[Array, "graphs"]]:
        """Map noise towards data; the log-determinant is the inverse map's own."""
        return self._map(graph, layout, inverse=True)

    def calibrate(self, graph: GraphsTuple, layout: Layout | None = None) -> dict:
        """Return new variables, in which each ActNorm standardises what it sees of this data."""
        return {"params": self.calibrated(*_enter(graph, layout))}

    def drift(self, graph: GraphsTuple, layout: Layout | None = None) -> Float[Array, ""]:
        """Return the relative error, in norm, of mapping forward and back."""
        halves, _, layout = _enter(graph, layout)
        back, _ = self.inverse_and_log_det(self.forward_and_log_det(graph, layout)[0], layout)
        return jnp.linalg.norm(back.nodes - join(halves)) / jnp.linalg.norm(join(halves))

    def __call__(
        self, graph: GraphsTuple, layout: Layout | None = None
    ) -> tuple[GraphsTuple, Float[Array, "graphs"]]:
        return self.forward_and_log_det(graph, layout)

    def _map(
        self, graph: GraphsTuple, layout: Layout | None, inverse: bool
    ) -> tuple[GraphsTuple, Array]:
        halves, context, layout = _enter(graph, layout)
        halves, log_det = self.transform(halves, context, layout, inverse)
        return graph._replace(nodes=layout.mask_nodes(join(halves))), layout.pool(log_det)


def _enter(graph: GraphsTuple, layout: Layout | None) -> tuple[Halves, GraphsTuple, Layout]:
    """Check the features, and zero all padding so that nothing in it can reach a gradient."""
    shape: tuple[int, ...] = getattr(graph.nodes, "shape", ())
    if len(shape) != 2 or shape[1] < 2:
        raise InputError(
            f"A flow needs node features of shape [nodes, 2 or more]; got {shape or None}. "
            "For one feature, add a column of standard normal noise."
        )
    layout = layout or plain_layout(graph)
    if layout.num_nodes != shape[0]:
        raise InputError(f"The layout is for {layout.num_nodes} nodes; the graph has {shape[0]}.")
    nodes = layout.mask_nodes(jnp.asarray(graph.nodes, jnp.result_type(graph.nodes, jnp.float32)))
    context = graph._replace(
        nodes=None,
        edges=jax.tree.map(layout.mask_edges, graph.edges),
        globals=jax.tree.map(layout.mask_graphs, graph.globals),
    )
    return split(nodes), context, layout
