"""The compiled half of the loop: one trial's state, and a scanned chunk of its steps."""

import dataclasses
import enum
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from gnf_jax.errors import InputError
from gnf_jax.training.algorithm import Algorithm, Info

_SMALL_ARRAY = 2**14


class Status(enum.IntEnum):
    """Why a trial is, or is no longer, running."""

    RUNNING = 0
    FINISHED = 1  # took every step
    STOPPED = 2  # ran out of patience
    DIVERGED = 3  # a step gave NaN or infinity
    OVERFLOW = 4  # needs larger buffers, which only the host can provide


@dataclasses.dataclass(frozen=True)
class Schedule:
    """How long to train; see `fit`."""

    steps: int
    patience: int | None
    score_every: int
    chunk_steps: int

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and value < 1:
                raise InputError(f"{name} must be at least 1; got {value}.")

    @property
    def limits(self) -> tuple[int, int, int]:
        """The numbers that `advance` takes as arrays, so that changing them compiles nothing."""
        return self.steps, self.patience or self.steps + 1, self.score_every


class Run(NamedTuple):
    """One trial between steps."""

    state: Any
    best_state: Any
    best_score: Float[Array, ""]
    best_step: Int[Array, ""]
    stale_scores: Int[Array, ""]
    step: Int[Array, ""]
    status: Int[Array, ""]


def _keys(key: PRNGKeyArray) -> tuple[PRNGKeyArray, PRNGKeyArray, PRNGKeyArray]:
    init_key, step_key, score_key = jax.random.split(key, 3)
    return init_key, step_key, score_key


def start(algorithm: Algorithm, key: PRNGKeyArray, data: Any) -> Run:
    """Return a trial before its first step."""
    # Copies, because chunks donate the run's buffers and `init` may return part of the data.
    state = jax.tree.map(jnp.array, algorithm.init(_keys(key)[0], data))
    state = jax.tree.map(lambda x: jax.lax.convert_element_type(x, x.dtype), state)  # not weak
    counters = [jnp.zeros((), jnp.int32) for _ in range(4)]
    return Run(state, jax.tree.map(jnp.copy, state), jnp.full((), -jnp.inf, float), *counters)


def advance(
    algorithm: Algorithm,
    run: Run,
    key: PRNGKeyArray,
    data: Any,
    indices: Int[Array, "chunk"],
    limits: tuple[Any, Any, Any],
    trial_axis: str | None = None,
) -> tuple[Run, Info]:
    """Take the steps numbered `indices`, and return each one's info: NaN where none was taken.

    A step is taken only if it is the trial's next, and its key depends only on its number. So a
    chunk can be replayed, and chunk boundaries change nothing.

    Under a `vmap` named `trial_axis`, work that no trial needs is skipped instead of masked.
    """
    steps, patience, score_every = limits
    _, step_key, score_key = _keys(key)
    step_fn = jax.jit(algorithm.step)  # traced once for both its shapes and its use

    def when(condition: Array, fn: Any, otherwise: Any) -> Any:
        if trial_axis is None:
            return jax.lax.cond(condition, fn, lambda: otherwise)
        anyone = jax.lax.pmax(condition.astype(jnp.int32), trial_axis) > 0
        return jax.lax.cond(anyone, lambda: _where(condition, fn(), otherwise), lambda: otherwise)

    def take_step(run: Run, index: Array) -> tuple[Run, Info]:
        state, info = step_fn(jax.random.fold_in(step_key, index), run.state, data)
        overflow = jnp.asarray(info.get("overflow", False))
        accepted = _finite((state, info["loss"])) & ~overflow
        last = index + 1 == steps
        due = accepted & (last | info.get("score_now", (index + 1) % score_every == 0))
        if algorithm.score is None:
            # The loss belongs to the state before the step, which a diverged run falls back on.
            candidate, score = run.state, jnp.where(due, -info["loss"], jnp.nan).astype(float)
        else:
            # Every score uses one key, so that noise does not pass for progress.
            unscored = jnp.full((), jnp.nan, float), jnp.array(False)
            score, cut = when(due, lambda: _score(algorithm, score_key, state, data), unscored)
            candidate, overflow, accepted = state, overflow | cut, accepted & ~cut
        better = accepted & (score > run.best_score - algorithm.tolerance)
        stale = jnp.where(better, 0, run.stale_scores + (due & accepted))
        # A run that ends without one finite score has nothing to offer.
        hopeless = (last | (stale >= patience)) & ~better & (run.best_step == 0)
        status = jnp.select(
            [overflow, ~accepted | hopeless, last, stale >= patience],
            [*map(int, (Status.OVERFLOW, Status.DIVERGED, Status.FINISHED, Status.STOPPED))],
        )
        best_state, best_score, best_step = _either(
            better,
            (candidate, jnp.maximum(score, run.best_score), index + 1),
            (run.best_state, run.best_score, run.best_step),
        )
        state = _either(accepted, state, run.state)
        counters = best_step, stale, run.step + accepted, status.astype(jnp.int32)
        run = Run(state, best_state, best_score, *counters)
        return run, _where(overflow, blank, _record(info, score))

    info_shapes = step_fn.eval_shape(step_key, run.state, data)[1]
    blank = {name: jnp.full((), jnp.nan, float) for name in [*info_shapes, "score"]}

    def body(run: Run, index: Array) -> tuple[Run, Info]:
        active = (run.step == index) & (run.status == int(Status.RUNNING))
        return when(active, lambda: take_step(run, index), (run, blank))

    return jax.lax.scan(body, run, indices)


def _score(algorithm: Algorithm, *arguments: Any) -> tuple[Array, Array]:
    assert algorithm.score is not None
    output = algorithm.score(*arguments)
    score, overflow = output if isinstance(output, tuple) else (output, False)
    return jnp.asarray(score, float), jnp.asarray(overflow)


def _record(info: Info, score: Array) -> Info:
    return {name: jnp.asarray(value, float) for name, value in {**info, "score": score}.items()}


def _where(condition: Array, chosen: Any, otherwise: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), chosen, otherwise)


def _either(condition: Array, chosen: Any, otherwise: Any) -> Any:
    """`_where` without a kernel per array, which would be a large part of compiling."""
    return jax.lax.cond(condition, lambda: chosen, lambda: otherwise)


def _finite(tree: Any) -> Array:
    floats = [x for x in jax.tree.leaves(tree) if jnp.issubdtype(x.dtype, jnp.inexact)]
    small = [x.ravel() for x in floats if x.size < _SMALL_ARRAY]  # checked by a single kernel
    arrays = [jnp.concatenate(small), *(x for x in floats if x.size >= _SMALL_ARRAY)]
    return jnp.all(jnp.array([jnp.isfinite(x).all() for x in arrays]))


@jax.jit
def selected_state(run: Run, scored: bool) -> Any:
    """Return the best state; before any score, the last one unless the run diverged."""
    best = (scored & (run.best_step > 0)) | (run.status == int(Status.DIVERGED))
    return _either(best, run.best_state, run.state)
