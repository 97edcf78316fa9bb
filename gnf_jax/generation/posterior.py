"""The default generator's encoder, and the distribution that it gives."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from gnf_jax.generation.exchange import SMALL, Exchange, Nodes, embed, local_counts
from gnf_jax.generation.matrices import Matrices

_NUM_POSITIONS = 6


class Posterior(NamedTuple):
    """A Gaussian over a graph's latents, in which neighbours can move together.

        Z = mean + std ⊙ (ε + V ((gain - 1) ⊙ Vᵀε)),    ε ~ N(0, I)

    V holds the graph's smoothest modes, and is orthonormal, so the density stays exact. With
    independent noise the latents would be spread more evenly than a shallow flow can learn, and
    the decoder would never have met the gaps that the flow's samples have.
    """

    mean: Nodes
    log_std: Nodes
    modes: Float[Array, "graphs slots modes"]
    log_gain: Float[Array, "graphs modes width"]

    def sample(self, key: PRNGKeyArray, real: Array) -> tuple[Nodes, Float[Array, "graphs"]]:
        """Return latents, and their log-density over the `real` slots."""
        noise = jax.random.normal(key, self.mean.shape)
        smooth = self.modes @ (jnp.expm1(self.log_gain) * (self.modes.mT @ noise))
        log_probs = (jax.scipy.stats.norm.logpdf(noise) - self.log_std).sum(-1)
        latents = self.mean + jnp.exp(self.log_std) * (noise + smooth)
        return latents, log_probs.sum(1, where=real) - self.log_gain.sum((1, 2))


class SpectralEncoder(nn.Module):
    """Gives q(Z | G), from a graph's smoothest modes and any features of its nodes."""

    latent_width: int
    width: int
    num_layers: int

    @nn.compact
    def __call__(self, graphs: Matrices, modes: Nodes, *features: Array) -> Posterior:
        edges = graphs.edges
        degrees = edges.sum(-1, keepdims=True) + graphs.real[..., None]
        flat = modes * jax.lax.rsqrt(jnp.maximum(degrees, 1))
        positions = flat[..., :_NUM_POSITIONS] * degrees.sum(1, keepdims=True) ** 0.5
        h = embed(self.width, positions, *features, local_counts(edges, edges @ edges))
        for _ in range(self.num_layers):
            h = Exchange()(h, graphs, edges)
        mean, log_std = jnp.split(nn.Dense(2 * self.latent_width, kernel_init=SMALL)(h), 2, -1)
        mean += positions @ self.param("direct", lambda _: jnp.eye(_NUM_POSITIONS, mean.shape[-1]))

        eigenvalues = (flat * (degrees * flat - flat - edges @ flat)).sum(1)
        pitch = jnp.stack([jnp.log(eigenvalues + 0.01) / 2, eigenvalues], -1)
        log_gain = nn.Dense(self.latent_width, kernel_init=SMALL)(jnp.tanh(nn.Dense(8)(pitch)))
        # A small graph lacks some modes, and trains better with independent noise anyway.
        log_gain *= graphs.sizes > modes.shape[-1]
        return Posterior(mean, 4 * jnp.tanh(log_std / 4) - 1, modes, log_gain)
