"""Optimisers for a known number of steps: clipped gradients, a short warm-up, cosine decay."""

import collections
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array

_HIDDEN_WIDTH = 16


def cosine_adam(rate: Any, steps: int) -> optax.GradientTransformation:
    """Return Adam, with `rate` at its peak."""
    return optax.chain(optax.clip_by_global_norm(1), optax.adam(_cosine(rate, steps), b2=0.99))


def cosine_muon(rate: Any, steps: int) -> optax.GradientTransformation:
    """Return Muon at twice the `rate` for the hidden weight matrices, and Adam for the rest."""
    axes = optax.contrib.MuonDimensionNumbers(reduction_axis=1, output_axis=2)
    muon = optax.contrib.muon(
        _cosine(2 * rate, steps),
        weight_decay=0.02,
        adam_learning_rate=_cosine(rate, steps),
        adam_b2=0.99,
        muon_weight_dimension_numbers=lambda packs: {k: axes if k else None for k in packs},
    )
    return _packed(optax.chain(optax.clip_by_global_norm(1), muon))


def _packed(optimizer: optax.GradientTransformation) -> optax.GradientTransformation:
    """Show an optimiser the hidden matrices stacked by shape, and all else as one vector.

    XLA compiles and launches several kernels per array, so few large arrays are much cheaper.
    """

    def kind(x: Array) -> tuple[int, ...]:
        return x.shape if x.ndim == 2 and min(x.shape) >= _HIDDEN_WIDTH else ()

    def pack(tree: Any) -> dict[tuple[int, ...], Array]:
        groups = collections.defaultdict(list)
        for x in jax.tree.leaves(tree):
            groups[kind(x)].append(x.reshape(-1, *kind(x)))
        return {shape: jnp.concatenate(group) for shape, group in groups.items()}

    def update(gradients: Any, state: optax.OptState, params: Any = None) -> Any:
        packs, state = optimizer.update(pack(gradients), state, pack(params))
        taken = dict.fromkeys(packs, 0)

        def unpack(x: Array) -> Array:
            start = taken[kind(x)]
            taken[kind(x)] += 1 if kind(x) else x.size
            return packs[kind(x)][start : taken[kind(x)]].reshape(x.shape)

        return jax.tree.map(unpack, gradients), state

    return optax.GradientTransformation(lambda params: optimizer.init(pack(params)), update)


def _cosine(rate: Any, steps: int) -> optax.Schedule:
    shape = optax.warmup_cosine_decay_schedule(0, 1, steps // 20, steps)
    return lambda step: rate * shape(step)
