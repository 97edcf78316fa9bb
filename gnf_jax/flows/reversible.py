"""Scanning a step of bijections over depth, with plain or constant-memory gradients."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array

from gnf_jax.flows.bijection import Halves, Transformed

# (stacked parameters of one step, shared inputs, halves, fixed inputs, step number, inverse)
PieceFn = Callable[[Any, Any, Halves, Any, Array, bool], Transformed]


class Inputs(NamedTuple):
    """What a stack is differentiated with respect to."""

    stacked: Sequence[Any]  # per piece, with a leading axis of steps
    shared: Any  # the same at every step: shared parameters, edge features, globals
    halves: Halves


class Scan(NamedTuple):
    """`num_steps` repeats of the pieces, run backwards if `inverse`."""

    pieces: Sequence[PieceFn]
    num_steps: int
    inverse: bool

    @property
    def order(self) -> list[int]:
        return sorted(range(len(self.pieces)), reverse=self.inverse)


def plain_scan(scan: Scan, inputs: Inputs, fixed: Any, remat: bool = False) -> Transformed:
    """Run the stack under ordinary autodiff, whose memory grows with depth.

    With `remat`, only each step's input is stored, and its insides are computed again.
    """

    def step(carry: Transformed, sliced: tuple[Any, Array]) -> tuple[Transformed, None]:
        (halves, total), (params, number) = carry, sliced
        for i in scan.order:
            piece = scan.pieces[i]
            halves, log_det = piece(params[i], inputs.shared, halves, fixed, number, scan.inverse)
            total += log_det
        return (halves, total), None

    start = inputs.halves, jnp.zeros_like(inputs.halves[0][:, 0])
    sliced = inputs.stacked, jnp.arange(scan.num_steps)
    step_fn = jax.checkpoint(step, prevent_cse=False) if remat else step
    return jax.lax.scan(step_fn, start, sliced, reverse=scan.inverse)[0]


def reversible_scan(scan: Scan, inputs: Inputs, fixed: Any, max_drift: float) -> Transformed:
    """Run the stack so that the backward pass rebuilds each input instead of storing it.

    If the stack's own input comes back with a relative error above `max_drift`, the gradients
    cannot be trusted, and are NaN.
    """

    @jax.custom_vjp
    def run(inputs: Inputs, fixed: Any) -> Transformed:
        return plain_scan(scan, inputs, fixed)

    def forward(inputs: Inputs, fixed: Any) -> tuple[Transformed, Any]:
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
    scan: Scan, inputs: Inputs, fixed: Any, output: Halves, cotangents: Transformed
) -> tuple[Halves, Inputs]:
    output_cotangent, log_det_cotangent = cotangents

    def step(carry: Any, sliced: tuple[Any, Array]) -> tuple[Any, list[Any]]:
        (halves, cotangent, shared_total), (params, number) = carry, sliced
        gradients: list[Any] = [None] * len(scan.pieces)
        for i in reversed(scan.order):
            piece = functools.partial(_call, scan.pieces[i], fixed, number)
            # Piece by piece, a coupling's conditioner sees the same half when inverting and
            # when differentiating, so XLA evaluates it once.
            halves, _ = piece(not scan.inverse, params[i], inputs.shared, halves)
            forward_fn = functools.partial(piece, scan.inverse)
            _, pull_back = jax.vjp(forward_fn, params[i], inputs.shared, halves)
            gradients[i], shared, cotangent = pull_back((cotangent, log_det_cotangent))
            shared_total = optax.tree.add(shared_total, shared)
        return (halves, cotangent, shared_total), gradients

    start = output, output_cotangent, optax.tree.zeros_like(inputs.shared)
    sliced = inputs.stacked, jnp.arange(scan.num_steps)
    (rebuilt, cotangent, shared), stacked = jax.lax.scan(step, start, sliced, reverse=not scan.inverse)
    return rebuilt, Inputs(stacked, shared, cotangent)


def _call(
    piece: PieceFn, fixed: Any, number: Array, inverse: bool, params: Any, shared: Any, halves: Halves
) -> Transformed:
    return piece(params, shared, halves, fixed, number, inverse)
