"""Optimisers for a known number of steps: clipped gradients, a short warm-up, cosine decay."""

from typing import Any

import jax
import optax


def cosine_adam(rate: Any, steps: int) -> optax.GradientTransformation:
    """Return Adam, with `rate` at its peak."""
    return optax.chain(optax.clip_by_global_norm(1), optax.adam(_cosine(rate, steps), b2=0.99))


def cosine_muon(rate: Any, steps: int) -> optax.GradientTransformation:
    """Return Muon at twice the `rate` for the hidden weight matrices, and Adam for the rest."""

    def hidden(params: Any) -> Any:
        axes = optax.contrib.MuonDimensionNumbers()
        return jax.tree.map(lambda x: axes if x.ndim == 2 and min(x.shape) >= 16 else None, params)

    muon = optax.contrib.muon(
        _cosine(2 * rate, steps),
        weight_decay=0.02,
        adam_learning_rate=_cosine(rate, steps),
        adam_b2=0.99,
        muon_weight_dimension_numbers=hidden,
    )
    return optax.chain(optax.clip_by_global_norm(1), muon)


def _cosine(rate: Any, steps: int) -> optax.Schedule:
    shape = optax.warmup_cosine_decay_schedule(0, 1, steps // 20, steps)
    return lambda step: rate * shape(step)
