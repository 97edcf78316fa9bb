"""The default generator's decoder: one round's odds for what is still hidden."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from gnf_jax.generation.autoencoder import squared_distances
from gnf_jax.generation.exchange import SMALL, Exchange, Nodes, embed, local_counts, normalised
from gnf_jax.generation.matrices import HIDDEN, Matrices, Queries
from gnf_jax.nn import MLP

_POINT_WIDTH = 8


def with_ranks(latents: Nodes, real: Bool[Array, "graphs slots"]) -> Nodes:
    """Append each latent's soft rank within its graph, by which nodes split into equal parts."""
    above = jnp.tanh(4 * (latents.mT[..., :, None] - latents.mT[..., None, :]))
    real = real[:, None, None, :]
    ranks = (above * real).sum(-1) / jnp.maximum(real.sum(-1), 1)
    return jnp.concatenate([latents, 2 * ranks.mT], -1)


class RoundDecoder(nn.Module):
    """Gives the odds of hidden labels and pairs, from the latents and from what is known.

    Each layer guesses every hidden pair, and passes messages along the guesses as well as along
    the known edges. The queried pairs then get a closer look. Their odds are scaled by how far the
    guesses fall short of the graph's `total` of edges, so that one round makes up for another.
    """

    width: int
    num_layers: int
    node_labels: int
    edge_labels: int

    @nn.compact
    def __call__(
        self, known: Matrices, latents: Nodes, context: Array, total: Array, queries: Queries
    ) -> tuple[Float[Array, "graphs slots labels"], Float[Array, "graphs queries labels+1"]]:
        edges, hidden = known.edges, known.pairs == HIDDEN
        missing = jnp.maximum(total - edges.sum((1, 2)) / 2, 0)[:, None, None]
        two_steps = edges @ edges
        reach = _reach(edges, two_steps)
        # A component's hidden pairs with other components are its last chances to join them.
        exits = reach[-1] @ (hidden * (1 - reach[-1])).sum(-1, keepdims=True)
        h = embed(
            self.width,
            latents,
            known.describe(self.node_labels, self.edge_labels),
            local_counts(edges, two_steps),
            *(x.sum(-1, keepdims=True) / known.sizes for x in (hidden, reach[-1])),
            2 * (exits > 0) / jnp.maximum(exits, 1),
            jnp.log1p(exits) / 3,
            jnp.log1p(missing / known.sizes),
            1 / (1 + missing),
            context,
        )
        crowded = edges * (two_steps >= 2) @ edges
        clues = [jnp.log1p(two_steps), jnp.minimum(crowded + crowded.mT, 1), reach[0]]
        likely_two: list[Array] = []
        for _ in range(self.num_layers):
            odds = _guess(normalised(h), latents, known.sizes, [*clues, *likely_two])
            guesses = jnp.where(hidden, jax.nn.sigmoid(odds), 0)
            expected = guesses.sum(2, keepdims=True).sum(1, keepdims=True) / 2
            shortfall = jnp.log((missing + 0.1) / (expected + 0.1))
            h += nn.Dense(self.width, use_bias=False, kernel_init=SMALL)(jnp.tanh(shortfall))
            h = Exchange()(h, known, edges, guesses)
            likely = edges + guesses
            likely_two = [likely @ likely / 2]

        h, guess = normalised(h), queries.read(odds) + shortfall[:, 0]
        walks = [queries.read(x) for x in (two_steps, two_steps @ edges, 2 * likely_two[0])]
        near = [queries.read(x) for x in reach]
        chances = jnp.maximum(jnp.minimum(*queries.ends(exits))[..., 0], 1)
        facts = [
            2 * jnp.tanh(guess / 8),
            *map(jnp.log1p, walks + _surroundings(queries, edges, two_steps, likely)),
            *near,
            *((1 - near[-1]) * x for x in (3 / chances, 2 - jnp.log(chances) / 2)),
        ]
        pair = _pair_features(self.width // 2, h, queries, facts)
        outputs = MLP((self.width // 2, 1 + self.edge_labels))(pair)
        # The gate says how far the data's graphs are connected.
        gate = jax.nn.sigmoid(2 * outputs[..., 0] + 1)
        guess += gate * _to_connect(
            queries, guesses * jnp.exp(shortfall), reach[-1], missing, known
        )
        edge_odds = guess[..., None] + 2 * outputs[..., 1:]
        return nn.Dense(self.node_labels)(h), jnp.pad(edge_odds, ((0, 0), (0, 0), (1, 0)))


def _reach(edges: Array, two_steps: Array) -> list[Array]:
    """Return which pairs are within 4, 8 and 16 steps of each other."""
    reach = [jnp.minimum(jnp.eye(edges.shape[-1]) + edges + two_steps, 1)]
    for _ in range(3):
        reach.append(jnp.minimum(reach[-1] @ reach[-1], 1))
    return reach[1:]


def _guess(h: Nodes, latents: Nodes, sizes: Array, clues: list[Array]) -> Array:
    """Return all pairs' log-odds, from a distance and from clues that each node weighs itself."""
    outputs = nn.Dense(_POINT_WIDTH + 2 + len(clues), kernel_init=SMALL)(h)
    points = outputs[..., :_POINT_WIDTH] + nn.Dense(_POINT_WIDTH, use_bias=False)(latents)
    bias, scale, *weights = jnp.split(outputs[..., _POINT_WIDTH:], 2 + len(clues), -1)
    half = 2 * bias + 1 - jnp.log(sizes) / 4 + sum(map(jnp.multiply, weights, clues))
    scale = jnp.exp(jnp.tanh(scale))
    return half + half.mT - scale * scale.mT * squared_distances(points)


def _to_connect(
    queries: Queries, guesses: Array, joined: Array, missing: Array, known: Matrices
) -> Array:
    """Return the change in log-odds from knowing that the graph will be connected.

    A component needs an edge to another. That divides such a pair's odds by 1 - exp(-E), the chance
    of an edge among its rivals, which expect E. Other pairs share the edges not needed for joining.
    """
    leaving = joined @ (guesses * (1 - joined)).sum(-1, keepdims=True)
    rivals = jnp.minimum(*queries.ends(leaving))[..., 0] - queries.read(guesses)
    joining = -jax.nn.log1mexp(jnp.maximum(rivals, 0) + 1e-5)
    components = (known.real / joined.sum(-1)).sum(-1, keepdims=True)
    spare = jnp.maximum(missing[:, 0] + 1 - components, 0)
    return jnp.where(
        queries.read(joined), jnp.log((spare + 0.02) / (missing[:, 0] + 0.02)), joining
    )


def _surroundings(queries: Queries, edges: Array, two_steps: Array, likely: Array) -> list[Array]:
    """Count what an edge would close: 4-cliques, and triangles by the use of their other sides."""
    likely = jax.lax.stop_gradient(likely)
    common = jnp.multiply(*queries.ends(likely))
    sides = queries.ends(edges * (1 + jnp.minimum(two_steps, 2)))
    low, high = jnp.minimum(*sides), jnp.maximum(*sides)
    triangles = low == 1, (low == 2) & (high == 2), (low > 0) & (high == 3)
    # The barrier keeps the product out of the sum, where XLA's CPU code for it is slow.
    cliques = jax.lax.optimization_barrier(common @ likely) * common / 2
    return [x.sum(-1) for x in (cliques, *triangles)]


def _pair_features(width: int, h: Nodes, queries: Queries, facts: list[Array]) -> Array:
    shared = nn.Dense(width)(jnp.stack(facts, -1))
    ends = queries.ends(nn.Dense(2 * width, use_bias=False)(h))
    first, second = (
        jax.nn.silu(shared + a[..., :width] + b[..., width:]) for a, b in (ends, ends[::-1])
    )
    return first + second
