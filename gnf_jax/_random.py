"""Cheap random numbers for places that need very many of them."""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray, UInt8


def random_bytes(key: PRNGKeyArray, shape: tuple[int, ...]) -> UInt8[Array, "..."]:
    """Draw uniform bytes, four from each run of the generator; `random.bits` keeps only one."""
    size = math.prod(shape)
    words = jax.random.bits(key, (-(-size // 4),), jnp.uint32)
    return jax.lax.bitcast_convert_type(words, jnp.uint8).ravel()[:size].reshape(shape)
