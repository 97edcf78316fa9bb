"""Bijections that are affine, or piecewise so, in the node features."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular
from jraph import GraphsTuple

from gnf_jax.flows.bijection import Bijection, Halves, Transformed, join, split
from gnf_jax.graph import Layout


class ActNorm(Bijection):
    """y = (x - mean) exp(-log_scale) per channel (Kingma and Dhariwal, 2018).

    It stands in for the paper's batch norm, which makes a likelihood depend on its batch. It
    starts as the identity; `calibrate` sets it from data.
    """

    @nn.compact
    def transform(
        self, halves: Halves, graph: GraphsTuple, layout: Layout, inverse: bool
    ) -> Transformed:
        x = join(halves)
        mean, log_scale = (
            self.param(name, nn.initializers.zeros, x.shape[1:], x.dtype)
            for name in ("mean", "log_scale")
        )
        y = x * jnp.exp(log_scale) + mean if inverse else (x - mean) * jnp.exp(-log_scale)
        return split(y), jnp.full(len(x), log_scale.sum() if inverse else -log_scale.sum())

    def calibrated(self, halves: Halves, graph: GraphsTuple, layout: Layout) -> dict:
        x, real = join(halves), layout.node_mask[:, None]
        mean, deviation = x.mean(0, where=real), x.std(0, where=real)
        # A channel that is constant up to rounding has no scale to learn from.
        varies = deviation > 1e-5 * jnp.abs(mean)
        return {"mean": mean, "log_scale": jnp.log(jnp.where(varies, deviation, 1))}


class ChannelMixing(Bijection):
    """y = x L U, with L unit lower and U upper triangular, so log|det| = Σ log Uᵢᵢ.

    One square parameter holds both triangles and the log of the diagonal. Zero is the identity.
    """

    @nn.compact
    def transform(
        self, halves: Halves, graph: GraphsTuple, layout: Layout, inverse: bool
    ) -> Transformed:
        x = join(halves)
        identity = jnp.eye(x.shape[1], dtype=x.dtype)
        packed = self.param("triangles", nn.initializers.zeros, identity.shape, x.dtype)
        log_diagonal = jnp.diag(packed)
        lower = jnp.tril(packed, -1) + identity
        upper = jnp.triu(packed, 1) + identity * jnp.exp(log_diagonal)
        with jax.default_matmul_precision("highest"):  # TF32 would not invert
            if inverse:
                y = x @ solve_triangular(upper, solve_triangular(lower, identity, lower=True))
            else:
                y = x @ (lower @ upper)
        return split(y), jnp.full(len(x), -log_diagonal.sum() if inverse else log_diagonal.sum())


class MedianScaling(Bijection):
    """y = x + (s - 1) median(x) per channel: it scales each graph's median, and nothing else.

    So log|det| = Σ log s, whatever the graph's size. It lets a flow express a constraint on the
    whole set that couplings are slow to learn: a median pinned to the gap between two clusters
    makes them equal in size.
    """

    @nn.compact
    def transform(
        self, halves: Halves, graph: GraphsTuple, layout: Layout, inverse: bool
    ) -> Transformed:
        x = join(halves)
        log_scale = self.param("log_scale", nn.initializers.zeros, x.shape[1:], x.dtype)
        log_scale = -log_scale if inverse else log_scale
        sizes = layout.pool(jnp.ones(len(x))).astype(jnp.int32)
        owners = jnp.broadcast_to(layout.node_graph[:, None], x.shape)
        order, starts = jnp.lexsort((x, owners), 0), jnp.cumsum(sizes) - sizes
        middles = order[starts + jnp.stack([sizes - 1, sizes]) // 2]
        medians = layout.mask_nodes(x)[middles, jnp.arange(x.shape[1])].mean(0)
        y = x + jnp.expm1(log_scale) * layout.broadcast(medians)
        return split(y), log_scale.sum() / jnp.maximum(layout.broadcast(sizes), 1)
