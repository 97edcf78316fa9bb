"""The host's half of the loop: what happens between chunks, for one trial or a group of them."""

import contextlib
import dataclasses
import hashlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh

from gnf_jax.training import devices
from gnf_jax.training.checkpoints import Checkpoints, Store, digest
from gnf_jax.training.run import Run, Schedule, Status

History = dict[str, np.ndarray]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, raised once the chunk has ended and any checkpoint is written.

    Attributes:
        result: From `fit`, the `Result` so far.
    """

    result: Any = None


class Outcome(NamedTuple):
    run: Run
    history: History
    compile_seconds: float
    train_seconds: float
    interrupted: bool


@dataclasses.dataclass(frozen=True)
class Driver:
    """Drives compiled chunks to the end.

    Attributes:
        start_fn: The jitted `(key, data) -> run`.
        chunk_fn: Given how often buffers were enlarged, returns a jitted
            `(run, key, data, indices, limits) -> (run, info)` that donates the run.
        key: What that function takes as its key: for a study, the hyperparameters too.
        data: Its data, already on the devices.
        schedule: How long to train.
        mesh: The devices, if several.
        split: Whether the run is a group of trials spread over the mesh.
    """

    start_fn: Any
    chunk_fn: Callable[[int], Any]
    key: Any
    data: Any
    schedule: Schedule
    mesh: Mesh | None = None
    split: bool = False

    def arguments(self, run: Run, first: int) -> tuple[Any, ...]:
        indices = np.arange(first, first + self.schedule.chunk_steps, dtype=np.int32)
        limits = tuple(map(np.int32, self.schedule.limits))
        return run, self.key, self.data, *devices.place((indices, limits), self.mesh)

    def warm_up(self, run: Run, enlargements: int = 0) -> tuple[Run, dict[str, Any]]:
        """Compile, by running a chunk whose steps all have negative numbers and are skipped."""
        arguments = self.arguments(run, -self.schedule.chunk_steps)
        return jax.block_until_ready(self.chunk_fn(enlargements)(*arguments))

    def drive(
        self,
        run: Run,
        blank: dict[str, Any],
        checkpoints: Checkpoints | None,
        show: Callable[[int, str], None],
        callback: Callable[[int, History], None] | None = None,
    ) -> Outcome:
        """Train on from what `warm_up` returned, or from a checkpoint."""
        steps, chunk_steps = self.schedule.steps, self.schedule.chunk_steps
        history = {
            name: np.full((*value.shape[:-1], steps + chunk_steps), np.nan, value.dtype)
            for name, value in blank.items()
        }
        notes: dict[str, Any] = {"enlargements": 0, "train_seconds": 0.0}
        store = checkpoints and Store(checkpoints, self._identity(run))
        if store and (saved := store.restore((devices.to_host(run), history))):
            (run, history), notes = saved
            run = devices.place(run, self.mesh, split=self.split)

        compile_seconds, compiled, saved_at, interrupted = 0.0, 0, time.monotonic(), False
        status, step = devices.to_host((run.status, run.step))
        with _deferred_interrupt() as pressed:
            while (status == Status.RUNNING).any() and not interrupted:
                began = time.perf_counter()
                if compiled != notes["enlargements"]:
                    compiled = notes["enlargements"]
                    run, _ = self.warm_up(run, compiled)
                    compile_seconds += time.perf_counter() - began
                    continue
                first = int(step[status == Status.RUNNING].min())
                run, info = self.chunk_fn(compiled)(*self.arguments(run, first))
                status, step, info = devices.to_host((run.status, run.step, info))
                notes["train_seconds"] += time.perf_counter() - began
                for name, values in info.items():
                    window = history[name][..., first : first + chunk_steps]
                    np.copyto(window, values, where=~np.isnan(values))
                if (status == Status.OVERFLOW).any():
                    # The step was discarded whole; it is replayed with the same key and more room.
                    notes["enlargements"] += 1
                    status[status == Status.OVERFLOW] = Status.RUNNING
                    run = run._replace(status=devices.place(status, self.mesh, split=self.split))
                show(int(step.max()), _describe(history, int(step.max())))
                if callback:
                    callback(int(step.max()), {k: v[..., : step.max()] for k, v in history.items()})
                late = bool(checkpoints and time.monotonic() - saved_at >= checkpoints.seconds)
                late, interrupted = devices.any_host([late, pressed.is_set()], self.mesh)
                if store and (late or interrupted or not (status == Status.RUNNING).any()):
                    store.save((devices.to_host(run), history), notes)
                    saved_at = time.monotonic()
        history = {name: values[..., : step.max()] for name, values in history.items()}
        interrupted = interrupted or pressed.is_set()
        return Outcome(run, history, compile_seconds, notes["train_seconds"], interrupted)

    def fingerprint(self, run: Run) -> str:
        """Hash the program that the algorithm lowers to, since its closures cannot be compared."""
        program = self.chunk_fn(0).lower(*self.arguments(run, 0)).as_text()
        program += self.start_fn.lower(self.key, self.data).as_text()
        return hashlib.sha256(program.encode()).hexdigest()[:16]

    def _identity(self, run: Run) -> dict[str, Any]:
        return {
            **vars(self.schedule),
            "the data": digest(self.data),
            "the key or hyperparameters": digest(self.key),
            "the JAX version": jax.__version__,
            "the model or optimiser": self.fingerprint(run),
        }


def _describe(history: History, step: int) -> str:
    return f"loss {history['loss'][..., max(step - 20, 0) : max(step, 1)].mean():.4g}"


@contextlib.contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C into an event, since a chunk holds the only copy of the state."""
    pressed = threading.Event()
    main = threading.current_thread() is threading.main_thread()
    if not main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield pressed
        return

    def note(*_: Any) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, note)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
