"""Graph convolutions. One-dimensional `graph.edges` are their (non-negative) edge weights."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float
from jraph import GraphsTuple

from gnf_jax.graph import Layout, plain_layout


def _edge_weights(graph: GraphsTuple) -> Float[Array, "edges"] | None:
    return graph.edges if getattr(graph.edges, "ndim", None) == 1 else None


class GCN(nn.Module):
    """Kipf and Welling's convolution: D^-½ (A + I) D^-½ H W + b, with D the row sums of A + I."""

    width: int

    @nn.compact
    def __call__(self, graph: GraphsTuple, layout: Layout | None = None) -> Array:
        layout = layout or plain_layout(graph)
        weights = _edge_weights(graph)
        h = nn.Dense(self.width, use_bias=False)(graph.nodes)
        scale = jax.lax.rsqrt(1 + layout.degrees(weights))[:, None].astype(h.dtype)
        h *= scale
        bias = self.param("bias", nn.initializers.zeros, (self.width,), jnp.float32)
        return scale * (layout.aggregate(h, weights) + h) + bias


class SAGE(nn.Module):
    """GraphSAGE with the mean aggregator: h W₁ + mean(senders' h) W₂ + b."""

    width: int

    @nn.compact
    def __call__(self, graph: GraphsTuple, layout: Layout | None = None) -> Array:
        layout = layout or plain_layout(graph)
        h, weights = graph.nodes, _edge_weights(graph)
        degrees = layout.degrees(weights)[:, None].astype(h.dtype)
        mean = layout.aggregate(h, weights) / jnp.where(degrees > 0, degrees, 1)
        own = nn.Dense(self.width, use_bias=False, name="own")(h)
        return own + nn.Dense(self.width, name="senders")(mean)
