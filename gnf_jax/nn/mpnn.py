"""A message-passing network with edge features."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array
from jraph import GraphsTuple

from gnf_jax.graph import Layout, plain_layout
from gnf_jax.nn.basic import MLP


class MPNN(nn.Module):
    """MLP(hᵢ, Σⱼ mᵢⱼ), with a message mᵢⱼ = silu(hᵢ W₁ + hⱼ W₂ + eᵢⱼ W₃ + b) per edge.

    The node terms are projected before they are gathered, which is cheaper than an MLP per edge.
    """

    width: int

    @nn.compact
    def __call__(self, graph: GraphsTuple, layout: Layout | None = None) -> Array:
        layout = layout or plain_layout(graph)
        h = graph.nodes
        sent, received = layout.endpoints(
            nn.Dense(self.width, use_bias=False, name="sender")(h),
            nn.Dense(self.width, name="receiver")(h),
        )
        messages = sent + received
        if graph.edges is not None:
            edges = layout.mask_edges(graph.edges)
            # Unweighted graphs carry no weights, so a weight of 1 must add nothing.
            edges = edges[:, None] - 1 if edges.ndim == 1 else edges
            messages += nn.Dense(self.width, use_bias=False, name="edge")(edges)
        total = layout.collect(jax.nn.silu(messages)).astype(messages.dtype)
        return MLP((self.width, self.width), name="update")(jnp.concatenate([h, total], axis=1))
