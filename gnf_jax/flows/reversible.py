"""Scanning a step of bijections over depth, with plain or constant-memory gradients."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, PRNGKeyArray
from jraph import GraphsTuple

from gnf_jax.flows.bijection import Bijection, Halves, Transformed
from gnf_jax.flows.couplings import Coupling
from gnf_jax.graph import Layout


class Scan(NamedTuple):
    """`num_steps` repeats of some unbound bijections, run backwards if `inverse`."""

    bijections: Sequence[Bijection]
    num_steps: int
    inverse: bool

    @property
    def order(self) -> list[int]:
        return sorted(range(len(self.bijections)), reverse=self.inverse)


class Inputs(NamedTuple):
    """What a stack is differentiated with respect to."""

    stacked: Sequence[Any]  # each bijection's parameters with a leading axis of steps, or None
    shared: Sequence[Any]  # each bijection's parameters if all steps share them, or None
    floats: GraphsTuple  # edge features and globals
    halves: Halves


class Fixed(NamedTuple):
    """What it is not differentiated with respect to."""

    integers: GraphsTuple
    layout: Layout
    dropout_key: PRNGKeyArray | None


def partition(graph: GraphsTuple) -> tuple[GraphsTuple, GraphsTuple]:
    """Separate the arrays that can have a gradient from the rest."""

    def keep(floating: bool) -> GraphsTuple:
        return jax.tree.map(
            lambda x: x if jnp.issubdtype(x.dtype, jnp.inexact) == floating else None, graph
        )

    return keep(True), keep(False)


def plain_scan(scan: Scan, inputs: Inputs, fixed: Fixed, remat: bool = False) -> Transformed:
    """Run the stack under ordinary autodiff, whose memory grows with depth.

    With `remat`, only each step's input is stored, and its insides are computed again.
    """

    def step(carry: Transformed, sliced: tuple[Any, Array]) -> tuple[Transformed, None]:
        (halves, total), (own, number) = carry, sliced
        for i in scan.order:
            params = _either(own[i], inputs.shared[i])
            halves, log_det = _apply(
                scan,
                i,
                fixed,
                number,
                "transform",
                params,
                inputs.floats,
                halves,
                inverse=scan.inverse,
            )
            total += log_det
        return (halves, total), None

    start = inputs.halves, jnp.zeros_like(inputs.halves[0][:, 0])
    sliced = inputs.stacked, jnp.arange(scan.num_steps)
    step_fn = jax.checkpoint(step, prevent_cse=False) if remat else step
    return jax.lax.scan(step_fn, start, sliced, reverse=scan.inverse)[0]


def reversible_scan(scan: Scan, inputs: Inputs, fixed: Fixed, max_drift: float) -> Transformed:
    """Run the stack so that the backward pass rebuilds each input instead of storing it.

    If the stack's own input comes back with a relative error above `max_drift`, the gradients
    cannot be trusted, and are NaN.
    """

    @jax.custom_vjp
    def run(inputs: Inputs, fixed: Fixed) -> Transformed:
        return plain_scan(scan, inputs, fixed)

    def forward(inputs: Inputs, fixed: Fixed) -> tuple[Transformed, Any]:
        halves, log_det = plain_scan(scan, inputs, fixed)
        return (halves, log_det), (inputs, fixed, halves)

    def backward(saved: Any, cotangents: Transformed) -> tuple[Inputs, None]:
        inputs, fixed, output = saved
        rebuilt, gradients = _walk_back(scan, inputs, fixed, output, cotangents)
        error = optax.tree.norm(optax.tree.sub(rebuilt, inputs.halves))
        sound = error <= max_drift * (optax.tree.norm(inputs.halves) + 1)
        return jax.tree.map(lambda g: jnp.where(sound, g, jnp.nan), gradients), None

    run.defvjp(forward, backward)
    return run(inputs, fixed)


def _walk_back(
    scan: Scan, inputs: Inputs, fixed: Fixed, output: Halves, cotangents: Transformed
) -> tuple[Halves, Inputs]:
    """Return the rebuilt input, and the gradients."""
    output_cotangent, log_det_cotangent = cotangents

    def step(carry: Any, sliced: tuple[Any, Array]) -> tuple[Any, list[Any]]:
        (halves, cotangent, shared, floats), (own, number) = carry, sliced
        shared, stacked = list(shared), [None] * len(own)
        for i in reversed(scan.order):
            apply_fn = functools.partial(_apply, scan, i, fixed, number)
            arguments = _either(own[i], inputs.shared[i]), inputs.floats, halves
            halves, pull_back = _undo(scan.bijections[i], apply_fn, arguments, scan.inverse)
            gradient, more_floats, cotangent = pull_back((cotangent, log_det_cotangent))
            floats = optax.tree.add(floats, more_floats)
            if own[i] is None:
                shared[i] = optax.tree.add(shared[i], gradient)
            else:
                stacked[i] = gradient
        return (halves, cotangent, shared, floats), stacked

    start = output, output_cotangent, *optax.tree.zeros_like((inputs.shared, inputs.floats))
    sliced = inputs.stacked, jnp.arange(scan.num_steps)
    carry, stacked = jax.lax.scan(step, start, sliced, reverse=not scan.inverse)
    rebuilt, cotangent, shared, floats = carry
    return rebuilt, Inputs(stacked, shared, floats, cotangent)


def _undo(bijection: Bijection, apply_fn: Any, arguments: Any, inverse: bool) -> tuple[Halves, Any]:
    """From `(params, floats, output)`, return a bijection's input and its pull-back there."""
    params, floats, output = arguments
    if not isinstance(bijection, Coupling):
        rebuilt, _ = apply_fn("transform", *arguments, inverse=not inverse)
        forward_fn = functools.partial(apply_fn, "transform", inverse=inverse)
        return rebuilt, jax.vjp(forward_fn, params, floats, rebuilt)[1]

    # The conditioner sees the half that did not change, so one run serves both to invert and to
    # differentiate. The general way would run it twice.
    settings, pull_back_settings = jax.vjp(functools.partial(apply_fn, "condition"), *arguments)
    rebuilt, _ = bijection.couple(output, settings, not inverse)
    _, pull_back_couple = jax.vjp(lambda x, s: bijection.couple(x, s, inverse), rebuilt, settings)

    def pull_back(cotangents: Transformed) -> tuple[Any, Any, Halves]:
        direct, settings_cotangent = pull_back_couple(cotangents)
        params_cotangent, floats_cotangent, indirect = pull_back_settings(settings_cotangent)
        return params_cotangent, floats_cotangent, optax.tree.add(direct, indirect)

    return rebuilt, pull_back


def _apply(
    scan: Scan,
    position: int,
    fixed: Fixed,
    number: Array,
    method: str,
    params: Any,
    floats: GraphsTuple,
    halves: Halves,
    **options: Any,
) -> Any:
    """Call a bijection's method, with a dropout key that depends only on its place in the stack."""
    graph = jax.tree.map(_either, floats, fixed.integers, is_leaf=lambda x: x is None)
    rngs = None
    if (key := fixed.dropout_key) is not None:
        rngs = {"dropout": jax.random.fold_in(key, number * len(scan.bijections) + position)}
    return scan.bijections[position].apply(
        {"params": params}, halves, graph, fixed.layout, method=method, rngs=rngs, **options
    )


def _either(first: Any, second: Any) -> Any:
    return second if first is None else first
