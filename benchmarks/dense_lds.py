"""An LDS outer step by plain autodiff on N × N matrices: the yardstick for the factored one."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax

from gnf_jax.lds import Labelled, Problem

_INNER_STEPS, _WIDTH = 5, 16
_ADAM = optax.adam(0.02, eps_root=1e-10)


def dense_step(problem: Problem, graph: Any, num_classes: int) -> Callable[[], jax.Array]:
    """Return a function that takes one step from the given graph."""
    features = problem.features @ jnp.eye(problem.features.shape[1])
    initializer, key = jax.nn.initializers.glorot_uniform(), jax.random.key(0)
    weights = initializer(key, (features.shape[1], _WIDTH)), initializer(key, (_WIDTH, num_classes))
    upper = jnp.triu(graph.toarray(), 1)
    return lambda: _step(key, upper, weights, features, problem.inner, problem.outer)


def _loss(
    weights: Any, upper: jax.Array, key: jax.Array, features: jax.Array, labelled: Labelled
) -> jax.Array:
    keys = jax.random.split(key)
    drawn = jnp.triu(jax.random.bernoulli(keys[0], upper) + upper - jax.lax.stop_gradient(upper), 1)
    matrix = drawn + drawn.T
    norm = (matrix.sum(1) + 1)[:, None] ** -0.5
    h = norm * (features @ weights[0])
    h = jax.nn.relu(norm * (matrix @ h + h))
    h = norm * (jnp.where(jax.random.bernoulli(keys[1], shape=h.shape), 2 * h, 0) @ weights[1])
    return labelled.cross_entropy(norm * (matrix @ h + h))


@jax.jit
def _step(
    key: jax.Array, upper: jax.Array, weights: Any, features: jax.Array, *sets: Labelled
) -> jax.Array:
    def after_training(upper: jax.Array) -> jax.Array:
        def train(state: Any, key: jax.Array) -> tuple[Any, None]:
            change, moments = _ADAM.update(
                jax.grad(_loss)(state[0], upper, key, features, sets[0]), state[1]
            )
            return (optax.apply_updates(state[0], change), moments), None

        state, _ = jax.lax.scan(
            train, (weights, _ADAM.init(weights)), jax.random.split(key, _INNER_STEPS)
        )
        return _loss(state[0], upper, key, features, sets[1])

    return (upper - jax.grad(after_training)(upper)).clip(0, 1)
