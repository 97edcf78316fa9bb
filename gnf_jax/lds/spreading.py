"""A model that spreads labels and scores over a weighted graph, solved to convergence."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from gnf_jax.graph import EdgeIndex
from gnf_jax.graph.kernels import edge_sum, pick


class Blend(NamedTuple):
    """How `blend_logits` weighs its terms. Every field is unconstrained.

    Attributes:
        own: Each expert's weight on the row itself.
        smoothed: Each expert's weight after smoothing.
        votes: The weight of the spread labels' log shares.
        floor: The log of the share below which votes stop counting against a class.
        prior: The weight of each class's log count, which the other terms count repeatedly.
        reach: The logits of α, for the labels and for the scores.
        loop: The log of what is added to each degree, so that weak ties count for little.
    """

    own: Float[Array, "experts"]
    smoothed: Float[Array, "experts"]
    votes: Float[Array, ""]
    floor: Float[Array, ""]
    prior: Float[Array, ""]
    reach: Float[Array, "2"]
    loop: Float[Array, ""]


def mix(weights: Float[Array, "few"], arrays: Float[Array, "few ..."]) -> Float[Array, "..."]:
    """Return a weighted sum, term by term: on a CPU, summing over a short first axis is slow."""
    return functools.reduce(jnp.add, map(jnp.multiply, weights, arrays))


def normalize_edges(
    edges: EdgeIndex, weights: Float[Array, "edges"], loop: ArrayLike
) -> tuple[Float[Array, "edges"], Float[Array, "nodes 1"]]:
    """Return the weights of S = D^-½ A D^-½, and D^-½, where D is the degrees plus `loop`."""
    ones = jnp.ones((edges.num_receivers, 1), weights.dtype)
    scale = jax.lax.rsqrt(edge_sum(edges, weights, ones) + loop)
    return weights * pick(scale[:, 0], edges.senders) * pick(scale[:, 0], edges.receivers), scale


def spread(
    edges: EdgeIndex,
    weights: Float[Array, "edges"],
    seeds: Float[Array, "nodes width"],
    alpha: ArrayLike,
    tolerance: float = 1e-3,
) -> Float[Array, "nodes width"]:
    """Return (1 - α) (I - α S)⁻¹ seeds, for a symmetric S with eigenvalues within ±1.

    This minimises the objective of label spreading (Zhou et al., 2004). Its derivative follows
    from the implicit function theorem: one more solve, in memory that does not grow with the
    number of iterations.
    """

    def system(x: Array) -> Array:
        return x - alpha * edge_sum(edges, weights, x)

    return (1 - alpha) * jax.scipy.sparse.linalg.cg(system, seeds, tol=tolerance, maxiter=200)[0]


def vote_shares(
    edges: EdgeIndex, weights: Array, shown: Array, alpha: ArrayLike, tolerance: float = 1e-3
) -> Float[Array, "nodes classes"]:
    """Spread labels, and return each class's share at each node: zeros where none arrive."""
    votes = jnp.maximum(spread(edges, weights, shown, alpha, tolerance), 0)
    return votes / (votes.sum(1, keepdims=True) + 1e-5 * (1 - alpha))


def blend_logits(
    blend: Blend,
    edges: EdgeIndex,
    weights: Float[Array, "edges"],
    scores: Float[Array, "experts nodes classes"],
    shown: Float[Array, "nodes classes"],
    tolerance: float = 1e-3,
) -> Float[Array, "nodes classes"]:
    """Add up experts' scores, the same smoothed over the graph, and the votes of spread labels.

    Args:
        blend: The terms' weights.
        edges: A symmetric graph.
        weights: Its edges' weights.
        scores: What some classifiers make of each row's features.
        shown: One-hot labels, and zeros for the other rows.
        tolerance: The relative residual at which `spread` stops.
    """
    weights, scale = normalize_edges(edges, weights, jnp.exp(blend.loop))
    label_alpha, score_alpha = jax.nn.sigmoid(blend.reach)
    shares = vote_shares(edges, weights, shown, label_alpha, tolerance)
    own, mixed = mix(blend.own, scores), mix(blend.smoothed, scores)
    # Scaled in and out, this is an average over random walks.
    smoothed = scale * spread(edges, weights, mixed / scale, score_alpha, 10 * tolerance)
    return (
        own
        + smoothed
        + blend.votes * jnp.log(shares + jnp.exp(blend.floor))
        + blend.prior * jnp.log1p(shown.sum(0))
    )
