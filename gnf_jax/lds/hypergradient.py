"""The exact hypergradient of every pair, as two thin factors.

A model touches A only through products A H and degrees A 1. One product's cotangent for A is
G Hᵀ, and that of the degrees is g 1ᵀ. Summed over the unrolled steps, the derivative for the
undirected pairs is therefore L Rᵀ + R Lᵀ, where L and R have one block of columns per product.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from gnf_jax.errors import InputError
from gnf_jax.lds.adjacency import Adjacency, Graphs
from gnf_jax.lds.problem import Problem


class Factors(NamedTuple):
    left: Float[Array, "nodes rank"]
    right: Float[Array, "nodes rank"]


class Unrolled(NamedTuple):
    """Where the inner steps ended, and the losses on the way."""

    params: Any
    optimizer_state: optax.OptState
    inner_losses: Float[Array, "steps"]
    outer_loss: Float[Array, ""]


def hypergradient(
    model: nn.Module,
    optimizer: optax.GradientTransformation,
    penalty_fn: Callable[[Any], Any],
    params: Any,
    optimizer_state: optax.OptState,
    problem: Problem,
    graphs: Graphs,
    key: PRNGKeyArray,
) -> tuple[Factors, Unrolled]:
    """Take an inner step on each graph but the last, then differentiate the outer loss on that.

    The derivative is with respect to one matrix added to all the graphs, which for sampled
    graphs is the straight-through estimate for their probabilities. Inner step t drops out with
    `jax.random.fold_in(key, t)`; the outer loss has no dropout.
    """
    edges, weights, degrees = graphs
    steps = len(weights) - 1

    def logits(params: Any, t: Any, probes: Any, degree_probe: Array, rngs: Any) -> Any:
        adjacency = Adjacency(degrees[t] + degree_probe, edges, weights[t], iter(probes))
        # Adam's derivative magnifies rounding in small gradients, and a GPU's default is TF32.
        with jax.default_matmul_precision("highest"):
            return model.apply(params, problem.features, adjacency, rngs=rngs)

    def inner_loss(params: Any, t: Array, probes: Any, degree_probe: Array) -> Array:
        rngs = {"dropout": jax.random.fold_in(key, t)}
        outputs = logits(params, t, probes, degree_probe, rngs)
        return problem.inner.cross_entropy(outputs) + penalty_fn(params)

    def outer_loss(inner_probes: Any, outer_probes: Any, degree_probe: Array) -> Any:
        def inner_step(carry: Any, sliced: Any) -> tuple[Any, Array]:
            params, state = carry
            loss, gradients = jax.value_and_grad(inner_loss)(params, *sliced, degree_probe)
            updates, state = optimizer.update(jax.tree.map(_guard, gradients), state, params)
            return (optax.apply_updates(params, updates), state), loss

        start, sliced = (params, optimizer_state), (jnp.arange(steps), inner_probes)
        (trained, state), losses = jax.lax.scan(inner_step, start, sliced)
        loss = problem.outer.cross_entropy(logits(trained, -1, outer_probes, degree_probe, None))
        return loss, Unrolled(trained, state, losses, loss)

    def probes(rngs: Any, count: int, *leading: int) -> list[Any]:
        adjacency = Adjacency(degrees[0], edges, weights[0])
        jax.eval_shape(lambda: model.apply(params, problem.features, adjacency, rngs=rngs))
        if not adjacency.products:
            raise InputError(
                "The inner model never calls gj.lds.propagate, so the graph would get no gradient."
            )
        zeros = [jnp.zeros((*leading, *h.shape), h.dtype) for h in adjacency.products]
        return [((zero, zero),) * count for zero in zeros]

    # An inner product is probed twice: in the inner loss, and in that loss's backward pass.
    arguments = probes({"dropout": key}, 2, steps), probes(None, 1), jnp.zeros_like(degrees[0])
    (inner, outer, degree), unrolled = jax.grad(outer_loss, (0, 1, 2), has_aux=True)(*arguments)
    found = [probe for product in inner + outer for probe in product]
    found.append((degree[:, None], jnp.ones_like(degree[:, None])))
    left, right = (_side_by_side(side) for side in zip(*found, strict=True))
    return Factors(left, right), unrolled


def hypergradient_rank(model: nn.Module, shape: tuple[int, int], inner_steps: int = 5) -> int:
    """Return the factors' width for features of this shape, without computing anything."""

    def widths(features: Array) -> list[Array]:
        adjacency = Adjacency.empty(len(features))
        model.init(jax.random.key(0), features, adjacency)
        return [jnp.zeros(h.shape[1]) for h in adjacency.products]

    products = jax.eval_shape(widths, jax.ShapeDtypeStruct(shape, jnp.float32))
    return (2 * inner_steps + 1) * sum(product.size for product in products) + 1


def _side_by_side(blocks: tuple[Array, ...]) -> Float[Array, "nodes rank"]:
    return jnp.concatenate([jnp.moveaxis(x, -2, 0).reshape(x.shape[-2], -1) for x in blocks], 1)


@jax.custom_vjp
def _guard(gradient: Array) -> Array:
    """The identity, except that an undefined derivative at a zero gradient counts as zero.

    Adam without `eps_root` takes √0 for a weight that has had no gradient yet, such as that of
    an absent word. Its 0 × ∞ would otherwise turn the whole hypergradient to NaN.
    """
    return gradient


def _guard_backward(gradient: Array, cotangent: Array) -> tuple[Array]:
    vanishes = gradient**2 < 1e6 * jnp.finfo(gradient.dtype).tiny
    return (jnp.where(vanishes & ~jnp.isfinite(cotangent), 0, cotangent),)


_guard.defvjp(lambda gradient: (gradient, gradient), _guard_backward)
