"""`fit`: the one training loop."""

import functools
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.sharding import Mesh
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from gnf_jax.errors import InputError
from gnf_jax.training import devices
from gnf_jax.training.algorithm import Algorithm
from gnf_jax.training.checkpoints import Checkpoints
from gnf_jax.training.driver import Driver, History, Interrupted
from gnf_jax.training.progress import show_progress
from gnf_jax.training.run import Run, Schedule, Status, advance, selected_state, start


class Result(NamedTuple):
    """What `fit` returns.

    Attributes:
        state: The state with the best score. Without a score it is the last state or, after
            divergence, the one with the lowest recorded loss.
        last_state: The last finite state.
        history: Each step's info, and its "score": NaN where none was due.
        steps: How many steps were taken.
        best_step: How many had been taken at the best score.
        best_score: The highest score.
        status: A `Status` value.
        compile_seconds: Time spent compiling; NaN inside `jit` or `vmap`.
        train_seconds: Time spent stepping, likewise.
    """

    state: Any
    last_state: Any
    history: dict[str, Any]
    steps: Array
    best_step: Array
    best_score: Array
    status: Array
    compile_seconds: ArrayLike
    train_seconds: ArrayLike

    @property
    def message(self) -> str:
        """Say why the run ended."""
        return {
            Status.RUNNING: f"Interrupted after {self.steps} steps.",
            Status.FINISHED: f"Took all {self.steps} steps.",
            Status.STOPPED: f"Stopped after {self.steps} steps; the best was {self.best_step}.",
            Status.DIVERGED: (
                f"Diverged after {self.steps} steps: a step or every score gave NaN or infinity, "
                "or a reversible stack no longer inverted. The best earlier state is kept; try a "
                "lower learning rate."
            ),
            Status.OVERFLOW: (
                f"A buffer overflowed at step {self.steps + 1}, and cannot grow inside jit or "
                "vmap. Give the algorithm more capacity, or use `study`."
            ),
        }[Status(int(self.status))]


def fit(
    algorithm: Algorithm,
    data: Any,
    key: PRNGKeyArray,
    *,
    steps: int,
    patience: int | None = None,
    score_every: int = 10,
    chunk_steps: int = 50,
    progress: bool | str = False,
    callback: Callable[[int, History], None] | None = None,
    checkpoints: str | Path | Checkpoints | None = None,
    mesh: Mesh | None = None,
    batches_per_step: int | None = None,
) -> Result:
    """Run an algorithm in jitted chunks of `lax.scan`.

    It also runs whole inside `jit` and `vmap`, where there is no host between chunks: no
    progress, callback or checkpoints. Calling it again with the same algorithm object and shapes
    compiles nothing.

    Args:
        algorithm: The method.
        data: A pytree of arrays, handed to each of the algorithm's functions.
        key: Decides all randomness.
        steps: The most steps to take.
        patience: Stop after this many scores without a new best.
        score_every: Steps between scores, unless the algorithm asks for them itself.
        chunk_steps: Steps between returns to the host. It does not affect the result.
        progress: Show progress, under this label if it is a string.
        callback: Called with the step count and the history after each chunk.
        checkpoints: Save here, and continue from what is here.
        mesh: Spread each step's batches over these devices.
        batches_per_step: How many batches a step averages; by default one per device.

    Raises:
        Interrupted: After Ctrl-C. It carries the result so far.
    """
    schedule = Schedule(steps, patience, score_every, chunk_steps)
    check_inputs(algorithm, data, schedule)
    mesh = devices.flatten(mesh)
    if mesh is not None or batches_per_step is not None:
        if algorithm.distribute is None:
            raise InputError(
                "This algorithm has no batches to spread; use `study` for many trials."
            )
        algorithm = algorithm.distribute(mesh, batches_per_step or mesh.size)  # type: ignore[union-attr]

    began = time.perf_counter()
    start_fn, chunk_fn = _compiled(algorithm)
    key, data = devices.place((key, data), mesh)
    driver = Driver(start_fn, chunk_fn, key, data, schedule, mesh)
    with show_progress(progress, steps) as show:
        with warnings.catch_warnings():
            # Under vmap, a state that is the same for all trials comes back with an axis more.
            warnings.filterwarnings("ignore", "Some donated buffers")
            run, blank = driver.warm_up(start_fn(key, data))
        compile_seconds = time.perf_counter() - began
        if _traced((run, blank)):
            if checkpoints is not None:
                raise InputError("Checkpoints cannot be written inside jit or vmap; use `study`.")
            return _result(algorithm, *_trace_whole(driver, run, blank), jnp.nan, jnp.nan)
        outcome = driver.drive(run, blank, Checkpoints.of(checkpoints), show, callback)

    run = outcome.run if mesh is None else devices.to_host(outcome.run)
    compile_seconds += outcome.compile_seconds
    result = _result(algorithm, run, outcome.history, compile_seconds, outcome.train_seconds)
    if outcome.interrupted:
        interrupt = Interrupted(result.message)
        interrupt.result = result
        raise interrupt
    if algorithm.diagnose is not None:
        algorithm.diagnose(result)
    return result


def check_inputs(algorithm: Algorithm, data: Any, schedule: Schedule) -> None:
    if schedule.patience is not None and algorithm.score is None:
        raise InputError("patience needs a score to watch, and this algorithm has none.")
    if algorithm.check is not None and not _traced(data):
        algorithm.check(data)


def _traced(tree: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


@functools.lru_cache(maxsize=32)
def _compiled(algorithm: Algorithm) -> tuple[Any, Callable[[int], Any]]:
    @functools.cache
    def chunk_fn(enlargements: int) -> Any:
        larger = algorithm.enlarged(enlargements)
        return jax.jit(functools.partial(advance, larger), donate_argnums=0)

    return jax.jit(functools.partial(start, algorithm)), chunk_fn


def _trace_whole(driver: Driver, run: Run, blank: dict[str, Array]) -> tuple[Run, dict[str, Array]]:
    steps, chunk_steps = driver.schedule.steps, driver.schedule.chunk_steps
    _, key, data, indices, limits = driver.arguments(run, 0)

    def chunk(carry: Any) -> Any:
        run, history, first = carry
        run, info = driver.chunk_fn(0)(run, key, data, first + indices, limits)
        history = jax.tree.map(lambda a, b: a.at[first + indices].set(b), history, info)
        return run, history, first + chunk_steps

    history = {name: jnp.full(steps, jnp.nan, value.dtype) for name, value in blank.items()}
    carry = run, history, jnp.int32(0)
    return jax.lax.while_loop(lambda c: c[0].status == int(Status.RUNNING), chunk, carry)[:2]


def _result(algorithm: Algorithm, run: Run, history: Any, *seconds: ArrayLike) -> Result:
    state = selected_state(run, algorithm.score is not None)
    return Result(
        state, run.state, history, run.step, run.best_step, run.best_score, run.status, *seconds
    )
