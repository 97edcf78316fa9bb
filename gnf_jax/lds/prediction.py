"""Predicting by averaging over sampled graphs."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from gnf_jax.lds.adjacency import Adjacency
from gnf_jax.lds.problem import Problem
from gnf_jax.lds.sampling import default_capacity, sample_graphs


def predict_proba(
    model: nn.Module, state: Any, problem: Problem, key: PRNGKeyArray, num_samples: int = 16
) -> np.ndarray:
    """Return every node's class probabilities under an `LDSState`, averaged over sampled graphs."""
    capacity, overflow = 4 * default_capacity(problem.pairs), True
    while overflow:
        probs, overflow = _compiled_average(
            model, state.params, state.edge_probs, problem, key, num_samples, num_samples, capacity
        )
        capacity *= 2
    return np.asarray(probs)


def average(
    model: nn.Module,
    params: Any,
    edge_probs: Float[Array, "slots"],
    problem: Problem,
    key: PRNGKeyArray,
    num_samples: int,
    at_once: int,
    capacity: int,
) -> tuple[Float[Array, "nodes classes"], Bool[Array, ""]]:
    """Average over graphs drawn `at_once` at a time; also say whether any draw overflowed."""
    draws = -(-num_samples // at_once)
    shares = (jnp.arange(draws * at_once) < num_samples).reshape(draws, at_once) / num_samples

    def draw(inputs: tuple[PRNGKeyArray, Array]) -> tuple[Array, Array]:
        key, share = inputs
        graphs, overflow = sample_graphs(key, problem.pairs, edge_probs, at_once, capacity)

        def probs(row: tuple[Array, Array]) -> Array:
            adjacency = Adjacency(row[0], graphs.edges, row[1])
            return jax.nn.softmax(model.apply(params, problem.features, adjacency))  # type: ignore[arg-type]

        each = jax.lax.map(probs, (graphs.degrees, graphs.weights))
        return (share[:, None, None] * each).sum(0), overflow

    totals, overflows = jax.lax.map(draw, (jax.random.split(key, draws), shares))
    return totals.sum(0), overflows.any()


_compiled_average = jax.jit(average, static_argnums=(0, 5, 6, 7))
