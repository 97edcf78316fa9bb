"""Graph convolutions. One-dimensional `graph.edges` are their (non-negative) edge weights."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float
from jraph import GraphsTuple

from gnf_jax.graph import Layout, plain_layout


def _edge_weights(graph: GraphsTuple) -> Float[Array, "edges"] | None:
    return graph.edges if getattr(graph.edges, "ndim", None) == 1 else None


def _smooth(h: Array, graph: GraphsTuple, layout: Layout | None) -> Array:
    """Return Â h = D^-½ (A + I) D^-½ h."""
    layout, weights = layout or plain_layout(graph), _edge_weights(graph)
    scale = jax.lax.rsqrt(1 + layout.degrees(weights))[:, None].astype(h.dtype)
    return scale * (layout.aggregate(scale * h, weights) + scale * h)


class GCN(nn.Module):
    """Kipf and Welling's convolution: D^-½ (A + I) D^-½ H W + b, with D the row sums of A + I."""

    width: int

    @nn.compact
    def __call__(self, graph: GraphsTuple, layout: Layout | None = None) -> Array:
        h = nn.Dense(self.width, use_bias=False)(graph.nodes)
        bias = self.param("bias", nn.initializers.zeros, (self.width,), jnp.float32)
        return _smooth(h, graph, layout) + bias


class Diffusion(nn.Module):
    """A GCN layer that starts as plain smoothing: Â (H + strength · relu(H) W), with W zero.

    Added to the features step after step it spreads them like heat, so a deep stack has a wide
    view without many weights to overfit. The identity mapping follows GCNII (Chen et al., 2020).
    """

    strength: ArrayLike = 0.1

    @nn.compact
    def __call__(self, graph: GraphsTuple, layout: Layout | None = None) -> Array:
        h = graph.nodes
        learned = nn.Dense(h.shape[1], use_bias=False, kernel_init=nn.initializers.zeros)
        return _smooth(h + self.strength * learned(jax.nn.relu(h)), graph, layout)


class SAGE(nn.Module):
    """GraphSAGE with the mean aggregator: h W₁ + mean(senders' h) W₂ + b."""

    width: int

    @nn.compact
    def __call__(self, graph: GraphsTuple, layout: Layout | None = None) -> Array:
        layout = layout or plain_layout(graph)
        mean = layout.average(graph.nodes, _edge_weights(graph))
        own = nn.Dense(self.width, use_bias=False, name="own")(graph.nodes)
        return own + nn.Dense(self.width, name="senders")(mean)
