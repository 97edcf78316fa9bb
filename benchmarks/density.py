"""Densities over small sets: a graph flow, and the same flow on each node alone (RealNVP)."""

import functools
from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
import jraph
import numpy as np

import gnf_jax as gj
from benchmarks.timing import Cases, Row

STEPS, BATCH, WIDTH, FLOW_STEPS, RATE = 6000, 64, 32, 10, 3e-3


def mixture(key: jax.Array) -> jax.Array:
    """One point from each unit Gaussian at (±5, ±5)."""
    return 5 * jnp.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) + jax.random.normal(key, (4, 2))


def ring(key: jax.Array) -> jax.Array:
    """The mixture, turned by one uniform angle."""
    points_key, angle_key = jax.random.split(key)
    angle = jax.random.uniform(angle_key, maxval=2 * jnp.pi)
    x, y = mixture(points_key).T
    return jnp.stack(
        [x * jnp.cos(angle) - y * jnp.sin(angle), x * jnp.sin(angle) + y * jnp.cos(angle)], 1
    )


def moons(key: jax.Array) -> jax.Array:
    """scikit-learn's `make_moons(6, noise=0.05)`."""
    centres = jnp.array([[1, 0], [0, 1], [-1, 0], [0, 0.5], [1, -0.5], [2, 0.5]])
    return centres + 0.05 * jax.random.normal(key, (6, 2))


def likelihoods() -> Cases:
    models = {"graph flow": gj.nn.Block(WIDTH), "RealNVP": gj.nn.MLP((WIDTH,) * 4)}
    for points_fn in (ring, mixture, moons):
        for name, conditioner in models.items():
            case = f"{points_fn.__name__}, {name}, seed 0"
            yield case, functools.partial(_measure, points_fn, conditioner, 0)


def _measure(points_fn: Callable[[jax.Array], jax.Array], conditioner: nn.Module, seed: int) -> Row:
    """Train on fresh sets at every step, then score 6,400 more."""
    flow = gj.GraphFlow(num_steps=FLOW_STEPS, coupling="spline", conditioner=conditioner)
    example = gj.graph.complete_graph(points_fn(jax.random.key(0)))
    graph = jraph.batch_np([example] * BATCH)
    template = gj.graph.Batch(graph, gj.make_layout(graph, dense=True))

    def draw_fn(key: jax.Array, batch: gj.graph.Batch) -> gj.graph.Batch:
        keys = jax.random.split(key, (2, BATCH))
        points = jax.vmap(jax.random.permutation)(keys[0], jax.vmap(points_fn)(keys[1]))
        return batch._replace(graph=batch.graph._replace(nodes=points.reshape(-1, 2)))

    optimizer = gj.training.cosine_adam(RATE, STEPS)
    result = gj.fit(
        gj.flows.algorithm(flow, optimizer, draw_fn=draw_fn),
        template,
        jax.random.key(seed),
        steps=STEPS,
    )

    @jax.jit
    def evaluate(params: dict, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        batch = draw_fn(key, template)
        nll = -flow.apply(params, *batch, method="log_prob").sum() / len(graph.nodes)
        return nll, flow.apply(params, *batch, method="drift")

    nll, drift = np.transpose(
        [evaluate(result.state.params, k) for k in jax.random.split(jax.random.key(99), 100)]
    )
    return {
        "nll_per_node": float(nll.mean()),
        "standard_error": float(nll.std() / 10),
        "median_drift": float(np.median(drift)),
        "steps": int(result.steps),
        "train_seconds": result.train_seconds,
    }
