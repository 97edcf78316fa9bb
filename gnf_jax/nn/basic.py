"""Layers that treat each row alone."""

from collections.abc import Callable, Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from gnf_jax._random import random_bytes
from gnf_jax.graph import SparseMatrix

Features = Float[Array, "nodes width"] | SparseMatrix


class Dropout(nn.Module):
    """Dropout that is on exactly when `apply` is given a "dropout" key.

    The rate may be traced, and is rounded to a multiple of 1/256: one random byte per value is
    four times cheaper than a float. Of sparse features, only stored values are drawn for.
    """

    rate: ArrayLike

    @nn.compact
    def __call__(self, x: Any) -> Any:
        if not self.has_rng("dropout") or (isinstance(self.rate, int | float) and not self.rate):
            return x
        if isinstance(x, SparseMatrix):
            return x._replace(values=self._drop(x.values))
        return self._drop(x)

    def _drop(self, x: Array) -> Array:
        threshold = jnp.clip(jnp.round(256 * jnp.asarray(self.rate)), 0, 255)
        keep = random_bytes(self.make_rng("dropout"), x.shape) >= threshold.astype(jnp.uint8)
        return jnp.where(keep, x * (256 / (256 - threshold)).astype(jnp.result_type(x, float)), 0)


class Linear(nn.Module):
    """A Glorot-initialised affine map of dense or sparse rows."""

    width: int
    use_bias: bool = True

    @nn.compact
    def __call__(self, x: Features) -> Float[Array, "nodes width"]:
        shape = (x.shape[-1], self.width)
        y = x @ self.param("kernel", nn.initializers.glorot_uniform(), shape, jnp.float32)
        if self.use_bias:
            y += self.param("bias", nn.initializers.zeros, (self.width,), jnp.float32)
        return y


class MLP(nn.Module):
    """Dense layers with an activation between them, and none after the last."""

    widths: Sequence[int]
    activation_fn: Callable[[Array], Array] = jax.nn.silu

    def __post_init__(self) -> None:
        self.widths = tuple(self.widths)  # a module must be hashable to be a static argument
        super().__post_init__()

    @nn.compact
    def __call__(self, x: Array) -> Array:
        for width in self.widths[:-1]:
            x = self.activation_fn(nn.Dense(width)(x))
        return nn.Dense(self.widths[-1])(x)
