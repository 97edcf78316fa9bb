"""How many edges a graph has, given its size."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from gnf_jax.generation.exchange import SMALL

_COMPONENTS = 4


class EdgeCounts(NamedTuple):
    """A mixture of logistic distributions over log(1 + edges), rounded to a possible count."""

    logits: Float[Array, "graphs components"]
    means: Float[Array, "graphs components"]
    scales: Float[Array, "graphs components"]
    most: Int[Array, "graphs"]

    def sample(self, key: PRNGKeyArray) -> Int[Array, "graphs"]:
        choice_key, noise_key = jax.random.split(key)
        draws = self.means + self.scales * jax.random.logistic(noise_key, self.means.shape)
        chosen = draws[jnp.arange(len(draws)), jax.random.categorical(choice_key, self.logits)]
        return jnp.clip(jnp.round(jnp.expm1(chosen)), 0, self.most).astype(jnp.int32)

    def log_prob(self, counts: Int[Array, "graphs"]) -> Float[Array, "graphs"]:
        counts = counts[:, None]
        low, high = ((jnp.log1p(counts + side) - self.means) / self.scales for side in (-0.5, 0.5))
        # σ(high) - σ(low) = σ(high) σ(-low) (1 - exp(low - high)). The end counts take the tails.
        has_low, has_high = counts > 0, counts < self.most[:, None]
        width = jnp.log1p(1 / (counts + 0.5)) / self.scales
        log_probs = has_high * jax.nn.log_sigmoid(high) + has_low * jax.nn.log_sigmoid(-low)
        log_probs += has_low * has_high * jax.nn.log1mexp(width)
        return jax.nn.logsumexp(jax.nn.log_softmax(self.logits) + log_probs, 1)


class EdgeCounter(nn.Module):
    """Gives the distribution of a graph's edge count, from its size and any other context."""

    @nn.compact
    def __call__(self, sizes: Int[Array, "graphs"], context: Array) -> EdgeCounts:
        hidden = jnp.tanh(nn.Dense(12)(context))
        logits, means, scales = jnp.split(
            nn.Dense(3 * _COMPONENTS, kernel_init=SMALL)(hidden), 3, 1
        )
        means += jnp.log1p(sizes)[:, None] + jnp.linspace(0, 1.5, _COMPONENTS)
        # No narrower than a fraction of one edge, which keeps the gradient bounded.
        scales = jnp.exp(scales - 1) + 0.2 * jax.nn.sigmoid(-means)
        return EdgeCounts(logits, means, scales, sizes * (sizes - 1) // 2)
