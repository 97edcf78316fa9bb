"""What the default generator's encoder and decoder are both made of."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from gnf_jax.generation.matrices import Matrices
from gnf_jax.nn import MLP

Nodes = Float[Array, "graphs slots width"]
SMALL = nn.initializers.variance_scaling(0.1, "fan_in", "normal")


def embed(width: int, *parts: Array) -> Nodes:
    """Join features, of which the first must be per node, and pass them through an MLP."""
    shape = parts[0].shape[:-1]
    joined = jnp.concatenate([jnp.broadcast_to(x, (*shape, x.shape[-1])) for x in parts], -1)
    return MLP((width, width))(joined)


def normalised(h: Nodes) -> Nodes:
    return h * jax.lax.rsqrt((h**2).mean(-1, keepdims=True) + 1e-6)


def local_counts(edges: Array, two_steps: Array) -> Float[Array, "graphs slots 5"]:
    """Count each node's triangles, its two-step walks, and its edges in 0, 1 and more triangles."""
    by_triangles = (edges * (jnp.minimum(two_steps, 2) == count) for count in range(3))
    counts = edges * two_steps / 2, two_steps, *by_triangles
    return jnp.log1p(jnp.stack([x.sum(-1) for x in counts], -1)) * jnp.array([0.5, 0.5, 1, 1, 1])


class Exchange(nn.Module):
    """A residual layer in which nodes hear their neighbours in each matrix, and the whole graph."""

    @nn.compact
    def __call__(self, h: Nodes, graphs: Matrices, *matrices: Array) -> Nodes:
        width, x = h.shape[-1], normalised(h)
        degrees = [matrix.sum(-1, keepdims=True) for matrix in matrices]
        heard = [m @ x * jax.lax.rsqrt(1 + d) for m, d in zip(matrices, degrees, strict=True)]
        mean = graphs.real[:, None].astype(x.dtype) @ x / graphs.sizes
        mixed = nn.Dense(width)(jnp.concatenate([x, *heard, *map(jnp.log1p, degrees)], -1))
        mixed += nn.Dense(width, use_bias=False)(mean)
        return h + nn.Dense(width, kernel_init=SMALL)(jax.nn.silu(mixed))
