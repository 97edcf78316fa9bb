"""Monotone rational-quadratic splines (Durkan, Bekasov, Murray and Papamakarios, 2019)."""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

# Bounds on the logarithms of bin sizes and knot slopes, which keep the inverse well conditioned.
_MAX_LOG_SIZE = 2.5
_MAX_LOG_SLOPE = math.log(20)


def soft_clip(x: Array, bound: float) -> Array:
    """Squash into (-bound, bound), leaving small values as they are."""
    return bound * jnp.tanh(x / bound)


def rational_quadratic(
    values: Float[Array, "..."], raw: Float[Array, "... 3*bins-1"], bound: float, inverse: bool
) -> tuple[Array, Array]:
    """Apply a spline on [-bound, bound], the identity outside; return it and its log-derivative.

    Within a bin of mean slope s and end slopes d₀, d₁, the fraction t of its width maps to the
    fraction (s t² + d₀ t (1 - t)) / (s + (d₀ + d₁ - 2 s) t (1 - t)) of its height. `raw` holds
    unconstrained widths, heights and inner slopes; zeros give the identity.
    """
    bins = (raw.shape[-1] + 1) // 3
    raw = jnp.moveaxis(raw, -1, 0)  # a short last axis would waste the CPU's vector lanes
    sizes = jnp.exp(soft_clip(raw[: 2 * bins], _MAX_LOG_SIZE)).reshape(2, bins, *values.shape)
    sizes *= 2 * bound / sizes.sum(1, keepdims=True)
    edge = jnp.ones_like(raw[:1])
    slopes = jnp.concatenate([edge, jnp.exp(soft_clip(raw[2 * bins :], _MAX_LOG_SLOPE)), edge])

    inside = jnp.abs(values) < bound
    point = jnp.where(inside, values, 0)
    ends = jnp.cumsum(jax.lax.stop_gradient(sizes[int(inverse), :-1]), 0) - bound
    position = jnp.arange(bins).reshape(-1, *[1] * values.ndim) - (point >= ends).sum(0)
    left, bottom = jnp.where(position < 0, sizes, 0).sum(1) - bound
    width, height = jnp.where(position == 0, sizes, 0).sum(1)
    d0, d1 = (jnp.where(position == 0, side, 0).sum(0) for side in (slopes[:-1], slopes[1:]))
    slope = height / width
    curve = d0 + d1 - 2 * slope

    if inverse:
        rise = (point - bottom) / height
        a, b = slope - d0 + rise * curve, d0 - rise * curve
        t = 2 * slope * rise / (b + jnp.sqrt(b**2 + 4 * a * slope * rise))
    else:
        t = (point - left) / width
    middle = t * (1 - t)
    denominator = slope + curve * middle
    derivative = slope**2 * (d1 * t**2 + 2 * slope * middle + d0 * (1 - t) ** 2) / denominator**2
    if inverse:
        mapped, log_derivative = left + t * width, -jnp.log(derivative)
    else:
        mapped = bottom + height * (slope * t**2 + d0 * middle) / denominator
        log_derivative = jnp.log(derivative)
    return jnp.where(inside, mapped, values), jnp.where(inside, log_derivative, 0)
