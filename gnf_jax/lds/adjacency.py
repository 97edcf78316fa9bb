"""All that an inner model sees of a sampled graph: products with it, and its degrees."""

import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from gnf_jax.graph import EdgeIndex, index_pairs
from gnf_jax.graph.kernels import edge_sum, pick

# A probe is a pair of zero arrays that takes no part in the product. Its "gradient" is how the
# product hands back the factors (G, H) of the adjacency matrix's cotangent, G Hᵀ.
Probe = tuple[Float[Array, "nodes width"], Float[Array, "nodes width"]]


class Graphs(NamedTuple):
    """Several symmetric graphs, as weights on one shared edge list."""

    edges: EdgeIndex
    weights: Float[Array, "graphs edges"]
    degrees: Float[Array, "graphs nodes"]

    @classmethod
    def from_pairs(
        cls, first: Array, second: Array, weights: Float[Array, "graphs pairs"], num_nodes: int
    ) -> "Graphs":
        """Weigh undirected pairs. An absent pair has both nodes equal to `num_nodes`."""
        edges, pair = index_pairs(first, second, num_nodes)
        ones = jnp.ones((num_nodes, 1), weights.dtype)

        def weigh(pair_weights: Array) -> tuple[Array, Array]:
            edge_weights = pick(pair_weights, pair)
            return edge_weights, edge_sum(edges, edge_weights, ones)[:, 0]

        return cls(edges, *jax.vmap(weigh)(weights))


@dataclasses.dataclass
class Adjacency:
    """One symmetric adjacency matrix A, without self-loops, for one call of an inner model.

    Attributes:
        degrees: The row sums of A.
        products: The shape of each `h` that has been propagated so far.
    """

    degrees: Float[Array, "nodes"]
    _edges: EdgeIndex
    _weights: Float[Array, "edges"]
    _probes: Iterator[tuple[Probe, ...]] | None = None
    products: list[jax.ShapeDtypeStruct] = dataclasses.field(default_factory=list)

    @classmethod
    def empty(cls, num_nodes: int) -> "Adjacency":
        """Return a graph without edges, for initialising a model."""
        none = jnp.zeros(0, jnp.int32)
        return cls(jnp.zeros(num_nodes), index_pairs(none, none, num_nodes)[0], jnp.zeros(0))


def propagate(adjacency: Adjacency, h: Float[Array, "nodes width"]) -> Float[Array, "nodes width"]:
    """Return A @ h.

    Each call gets probes of its own, so call it from plain Python, not from within `lax.scan`.
    """
    adjacency.products.append(jax.ShapeDtypeStruct(h.shape, h.dtype))
    if adjacency._probes is None:
        return edge_sum(adjacency._edges, adjacency._weights, h)
    return _probed_product(adjacency._edges, adjacency._weights, next(adjacency._probes), h)


def normalized(adjacency: Adjacency, h: Float[Array, "nodes width"]) -> Float[Array, "nodes width"]:
    """Return D^-½ (A + I) D^-½ h, with D the row sums of A + I."""
    scale = jax.lax.rsqrt(1 + adjacency.degrees)[:, None]
    h = scale * h
    return scale * (propagate(adjacency, h) + h)


@jax.custom_vjp
def _probed_product(edges: EdgeIndex, weights: Array, probes: tuple[Probe, ...], h: Array) -> Array:
    """A @ h. The first probe belongs to this product, and the rest to its backward pass."""
    return edge_sum(edges, weights, h)


def _forward(edges: EdgeIndex, weights: Array, probes: tuple[Probe, ...], h: Array) -> Any:
    return _probed_product(edges, weights, probes, h), (edges, weights, probes[1:], h)


def _backward(saved: Any, cotangent: Array) -> Any:
    edges, weights, later, h = saved
    if later:  # the inner gradient multiplies by A too, and is itself differentiated
        h_cotangent = _probed_product(edges, weights, later, cotangent)
    else:
        h_cotangent = edge_sum(edges, weights, cotangent)
    return None, None, ((cotangent, h), *jax.tree.map(jnp.zeros_like, later)), h_cotangent


_probed_product.defvjp(_forward, _backward)
