"""Gradient descent on any loss, over whole data or minibatches, on one device or many."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Array, Int, PRNGKeyArray

from gnf_jax.errors import InputError
from gnf_jax.graph import Batches
from gnf_jax.training.algorithm import Algorithm, Info
from gnf_jax.training.devices import AXIS

# (params, key, batch) -> (the sum of the batch's losses, how many were summed)
LossFn = Callable[..., tuple[Array, Array]]


class Split(NamedTuple):
    """Data to train on and, optionally, to select by. Each is `Batches`, or one whole batch."""

    train: Any
    valid: Any = None


class DescentState(NamedTuple):
    params: Any
    optimizer_state: optax.OptState
    step: Int[Array, ""]


def descent(
    init_fn: Callable[[PRNGKeyArray, Any], Any],
    loss_fn: LossFn,
    optimizer: optax.GradientTransformation,
    valid_loss_fn: LossFn | None = None,
    *,
    schedule: optax.Schedule | None = None,
    tolerance: float = 0.0,
) -> Algorithm:
    """Return the algorithm that minimises a mean loss. Its data is a `Split`, or the train part.

    Args:
        init_fn: `(key, batch) -> params`.
        loss_fn: `(params, key, batch) -> (sum of losses, their count)`.
        optimizer: Any Optax optimiser.
        valid_loss_fn: Like `loss_fn`. Its negated mean over the validation data is the score.
        schedule: Of the step number. Its value is passed to `loss_fn` as a fourth argument.
        tolerance: See `Algorithm`.
    """

    def init(key: PRNGKeyArray, data: Any) -> DescentState:
        train = _split(data).train
        params = init_fn(key, train.typical if isinstance(train, Batches) else train)
        # Flax makes float32 weights even in JAX's 64-bit mode.
        params = jax.tree.map(lambda x: x.astype(float) if x.dtype == jnp.float32 else x, params)
        return DescentState(params, optimizer.init(params), jnp.zeros((), jnp.int32))

    def sums(i: Array, params: Any, key: PRNGKeyArray, train: Any, *extra: Any) -> Any:
        pick_key, loss_key = jax.random.split(jax.random.fold_in(key, i))

        def sums_fn(batch: Any) -> Any:
            return jax.value_and_grad(loss_fn, has_aux=True)(params, loss_key, batch, *extra)

        if not isinstance(train, Batches):
            return sums_fn(train)
        # A step averages over its batch, so a batch with few graphs must come up less often.
        graphs = jnp.concatenate([bucket.layout.graph_mask.sum(1) for bucket in train.buckets])
        return train.apply(
            sums_fn, jax.random.choice(pick_key, len(graphs), p=graphs / graphs.sum())
        )

    @functools.cache
    def distribute(mesh: Mesh | None, batches_per_step: int) -> Algorithm:
        if batches_per_step < 1 or (mesh is not None and batches_per_step % mesh.size):
            raise InputError("batches_per_step must be a positive multiple of the device count.")

        def step(key: PRNGKeyArray, state: DescentState, data: Any) -> tuple[DescentState, Info]:
            extra = [schedule(state.step)] if schedule else []
            arguments = state.params, key, _split(data).train, *extra
            (total, count), gradients = _sum_over(sums, batches_per_step, arguments, mesh)
            count = jnp.maximum(count, 1)
            gradients = jax.tree.map(lambda g: g / count.astype(g.dtype), gradients)
            updates, optimizer_state = optimizer.update(
                gradients, state.optimizer_state, state.params
            )
            params = optax.apply_updates(state.params, updates)
            return DescentState(params, optimizer_state, state.step + 1), {"loss": total / count}

        def score(key: PRNGKeyArray, state: DescentState, data: Any) -> Array:
            valid = _split(data).valid
            if valid is None or valid_loss_fn is None:
                raise InputError("This algorithm selects by validation data; pass a full Split.")
            return -mean_loss(valid_loss_fn, state.params, key, valid, mesh)

        return Algorithm(
            init, step, valid_loss_fn and score, distribute=distribute, tolerance=tolerance
        )

    return distribute(None, 1)


def mean_loss(
    loss_fn: LossFn, params: Any, key: PRNGKeyArray, data: Any, mesh: Mesh | None = None
) -> Array:
    """Return the mean loss over all of `data`: `Batches`, or one whole batch."""

    def sums(position: Array, params: Any, key: PRNGKeyArray, data: Any) -> tuple[Array, Array]:
        sums_fn = functools.partial(loss_fn, params, jax.random.fold_in(key, position))
        return data.apply(sums_fn, position) if isinstance(data, Batches) else sums_fn(data)

    num_batches = sum(data.sizes) if isinstance(data, Batches) else 1
    total, count = _sum_over(sums, num_batches, (params, key, data), mesh)
    return total / count


def _split(data: Any) -> Split:
    return data if isinstance(data, Split) else Split(data)


def _sum_over(fn: Callable[..., Any], count: int, arguments: Any, mesh: Mesh | None) -> Any:
    """Sum `fn(i, *arguments)` over `i < count`, each device taking its share of the `i`."""
    if mesh is None and count == 1:
        return fn(jnp.int32(0), *arguments)

    def local_sum(positions: Array, arguments: Any) -> Any:
        def term(i: Array) -> Any:
            value = fn(jnp.minimum(i, count - 1), *arguments)
            return jax.tree.map(lambda x: jnp.where(i < count, x, 0), value)

        total = jax.tree.map(lambda x: x.sum(0, dtype=x.dtype), jax.lax.map(term, positions))
        return total if mesh is None else jax.lax.psum(total, AXIS)

    if mesh is None:
        return local_sum(jnp.arange(count, dtype=jnp.int32), arguments)
    whole = PartitionSpec()
    spread = jax.shard_map(
        local_sum,
        mesh=mesh,
        in_specs=(PartitionSpec(AXIS), whole),
        out_specs=whole,
        check_vma=False,
    )
    return spread(jnp.arange(count + -count % mesh.size, dtype=jnp.int32), arguments)
